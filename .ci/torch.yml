# The Python that runs the real trainers of tests/e2e.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pytorch-cpu=2.10
  - transformers=5.9
  - lightning=2.6
  - rich
  - tensorboard
  - accelerate
  - safetensors
  - numpy
