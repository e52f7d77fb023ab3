import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 100],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["src/render/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      // The scripts share one scope, whose names tsc checks.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Log text must stay text: use el().",
        })),
      ],
    },
  },
];
