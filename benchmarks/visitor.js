// Runs in each tab of benchmarks/pages.py. It clicks as a person would, and times what follows.
(() => {
  const PATIENCE_MS = 120_000;
  const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const named = (selector, text) => all(selector).filter((each) => each.innerText.trim() === text);
  const isDrawn = () =>
    all("[data-test-script-state=notRunning]").length &&
    !all("[data-testid=stSkeleton], [data-stale=true]").length &&
    all(".stPlotlyChart").every((chart) => chart.querySelector(".main-svg")) &&
    all("iframe").every((frame) => frame.contentDocument?.querySelector("canvas"));

  async function time(name, control, hasArrived) {
    if (!control) return false;
    const started = performance.now();
    control.click();
    while (!(hasArrived() && isDrawn())) {
      if (performance.now() - started > PATIENCE_MS) throw new Error(`${name} never came`);
      await sleep(10);
    }
    if (named(".cp-notice strong", "This page failed").length) throw new Error(`${name} failed`);
    await new Promise(requestAnimationFrame);
    window.timings.push([name, performance.now() - started]);
    return true;
  }

  function follow(title, link) {
    const heading = () => all("h1")[0]?.textContent;
    const before = heading();
    return time(title, link, () => ![before, undefined].includes(heading()));
  }

  const hasDialog = () => all("[role=dialog] .cp-table, [role=dialog] .cp-question").length;
  const steps = {
    Open: () => {
      const rows = named("a", "Open");
      return follow("Brief", rows[window.visits++ % rows.length]);
    },
    Source: () => time("A source", named("button", "Source")[0], hasDialog),
    Dispute: () =>
      time("A dispute", named("button", "Dispute")[0], () => all(".cp-message, [role=alert]").length),
  };

  window.timings = [];
  window.walk = async (route, firstRow, pauseMs) => {
    window.visits = firstRow;
    for (const step of route) {
      await sleep(2 * pauseMs * Math.random());
      await (steps[step]?.() ?? follow(step, named("[data-testid=stSidebar] a", step)[0]));
    }
  };
})();
