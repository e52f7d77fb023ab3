"use strict";

class TokenNeeded extends Error {}

/**
 * Asks the page's own server. The path is made relative, so that a proxy may add a prefix.
 * @param {string} path
 * @returns {Promise<any>}
 */
async function ask(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`.${path}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(40000),
  });
  if (response.status === 401) throw new TokenNeeded("the token was not accepted");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/**
 * @param {string} url The run's route.
 * @returns {SeriesSource}
 */
function liveSource(url) {
  return {
    live: true,
    series({ from, to, ...rest }) {
      const range = {
        from_epoch: from?.epoch, from_step: from?.step, to_epoch: to?.epoch, to_step: to?.step,
      };
      const given = Object.entries({ ...rest, ...range, points: 2000 });
      const query = new URLSearchParams(given.map(([name, value]) => [name, String(value ?? "")]));
      return ask(`${url}/series?${query}`);
    },
  };
}

/**
 * Answers from what a report carries. Any range gets the close-up of the onset.
 * @param {PackedSeries[]} packed
 * @returns {SeriesSource}
 */
function reportSource(packed) {
  return {
    live: false,
    async series({ attempt, metric, phase, from }) {
      const held = packed.filter((each) => each.attempt === attempt);
      const found = held.find((each) => each.metric === metric && each.phase === phase) ?? held[0];
      if (!found) throw new Error("this report holds no series of this attempt");
      /** @param {unknown[]} values @returns {any} */
      const unpack = (values) => Object.fromEntries(found.columns.map((c, i) => [c, values[i]]));
      const rows = (from ? found.close_up : found.rows).map(unpack);
      return { ...found, metrics: held, left_out: found.metrics - held.length, rows };
    },
  };
}
