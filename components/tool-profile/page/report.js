// Draws the profile that the page holds. Names from the program reach the page only through
// element() and textContent, and so only as text.

const profile = JSON.parse(document.getElementById("profile").textContent);
const ranks = profile.ranks.flatMap((rank, number) => rank ? [{...rank, number}] : []);
const blamed = profile.verdict.findings[0] ?? {};
const kinds = ["computing", "waiting", "transfer"];
const timeOf = times => sum(kinds, kind => times[`${kind}_s`]);
const timeBar = (times, longest) =>
    bar(Object.fromEntries(kinds.map(kind => [kind, times[`${kind}_s`]])), longest);

// Up to eight ticks at round rank numbers, each in the middle of its rank.
function rankTicks() {
  const total = profile.ranks.length, step = 2 ** Math.max(Math.ceil(Math.log2(total / 8)), 0);
  return Array.from({length: Math.ceil(total / step)}, (_, i) => [i * step, (i * step + 0.5) / total]);
}

// ---- The verdict ----

function showHeader() {
  document.title = `${profile.program}: Weft profile`;
  part("program").textContent = profile.program;
  const hosts = profile.hosts.length === 1 ? profile.hosts[0].name : `${count(profile.hosts.length)} hosts`;
  part("facts").textContent = [
    `${counted(profile.ranks.length, "rank")} on ${hosts}`, duration(profile.elapsed_s),
    profile.started.replace("T", " ").replace(/:\d\dZ/, " UTC"), `Weft ${profile.weft}`].join("  ·  ");
}

function showVerdict() {
  const {totals, verdict, trace} = profile, total = timeOf(totals);
  part("mpi-share").textContent = percent((totals.waiting_s + totals.transfer_s) / total || 0);
  part("main-cause").textContent = verdict.main_cause;
  for (const [place, {text, evidence, advice, parameter}] of verdict.findings.entries())
    part("advice").append(element(
        "div", place === 0 ? null : element("p.finding", text), element("p.evidence", evidence),
        element("p.try", element("b", "Try: "), advice),
        parameter && element("p.try", element("b", "For the parameter file: "), element("code", parameter))));
  part("overall").append(timeBar(totals, total), element("p.legend", kinds.map(kind => element(
      "span", element(`i.${kind}`), `${kind} `, element("b", percent(totals[`${kind}_s`] / total || 0)),
      element("span.note", ` ${duration(totals[`${kind}_s`] / (ranks.length || 1))} for each rank`)))));

  const silent = profile.ranks.length - ranks.length;
  const alerts = [
    profile.state === "running" &&
        `This is a checkpoint after ${duration(profile.elapsed_s)}. The job is still running, or was killed.`,
    profile.state === "ended_early" && "The job ended early. This is what was gathered until then.",
    silent > 0 && `There is no data from ${counted(silent, "rank")}.`,
    trace?.calls_dropped > 0 &&
        `trace.json has reached its limit of ${size(trace.limit_bytes)}: it has the first ` +
        `${counted(trace.calls, "call")}, and has dropped ${count(trace.calls_dropped)}.`];
  part("alerts").append(...alerts.filter(Boolean).map(text => element("p.alert", text)));
}

// ---- Ranks ----

function rankChart(longest) {
  const total = profile.ranks.length;
  return chart({
    label: "Each rank’s time", columns: total, heightFor: () => 170, xTicks: rankTicks(),
    yTicks: [[duration(longest), 0], [duration(longest / 2), 0.5], ["0", 1]],
    // Where ranks share a pixel, the one that computes longest shows, so that no straggler hides.
    draw(pen, width, height) {
      const colours = kinds.map(colour), columns = Math.min(total, Math.floor(width / 2) || 1);
      const gap = width / columns > 8 ? devicePixelRatio : 0;
      for (let column = 0; column < columns; ++column) {
        const edge = (place, length) => Math.round(place * length / columns);
        const [rank] = profile.ranks.slice(edge(column, total), edge(column + 1, total))
            .filter(Boolean).sort(byLargest(each => each.computing_s));
        let top = height;
        for (const [index, kind] of rank ? kinds.entries() : []) {
          const length = rank[`${kind}_s`] / longest * height, left = edge(column, width);
          pen.fillStyle = colours[index];
          pen.fillRect(left, top -= length, edge(column + 1, width) - left - gap, length);
        }
      }
    },
    describe(number) {
      const rank = profile.ranks[number];
      if (!rank) return `Rank ${number}: no data`;
      return `Rank ${number} on ${profile.hosts[rank.host].name}: ` +
          kinds.map(kind => `${kind} ${duration(rank[`${kind}_s`])}`).join(", ");
    }});
}

// Why a rank's bar is shorter than the run, if it is.
function gapIn(rank) {
  const slack = 0.05 * profile.elapsed_s + 0.01, paused = rank.end_s - timeOf(rank);
  if (!rank.finished && rank.end_s < profile.elapsed_s - slack) return `no data after ${duration(rank.end_s)}`;
  return paused > slack ? `paused for ${duration(paused)}` : "";
}

function showRanks() {
  const mostRows = 16, longest = most(ranks, timeOf);
  let listed = ranks;
  if (ranks.length > mostRows) {
    listed = [...ranks].sort(byLargest(rank => rank.awaited_s)).slice(0, 5);
    part("ranks").append(rankChart(longest), element("h3", "The ranks that others waited for longest"));
  }
  part("ranks").append(table([
    {title: "Rank", cell: rank => element(rank.number === blamed.rank ? "b.blamed" : "b", String(rank.number))},
    ...profile.hosts.length > 1 ? [{title: "Host", style: ".left", cell: rank => profile.hosts[rank.host].name}] : [],
    {title: "Time", style: ".left.wide", cell: rank => timeBar(rank, longest)},
    ...kinds.map(kind => ({title: kind[0].toUpperCase() + kind.slice(1), cell: rank => duration(rank[`${kind}_s`])})),
    {title: "Kept others waiting", cell: rank => duration(rank.awaited_s)},
    ...listed.some(gapIn) ? [{title: "", style: ".left.note", cell: gapIn}] : [],
  ], listed, ".plain"));
}

// ---- MPI's share over time ----

function showTimeline() {
  const {step_s: step, mean, least, most: greatest} = profile.timeline, length = mean.length * step;
  if (mean.length === 0) return;
  const unit = 10 ** Math.floor(Math.log10(length / 7));
  const tick = unit * [1, 2, 5, 10].find(factor => length / (unit * factor) <= 7);
  part("timeline").append(chart({
    label: "MPI’s share over time", columns: mean.length, heightFor: () => 130,
    xTicks: Array.from({length: Math.ceil(0.97 * length / tick)}, (_, i) => [duration(i * tick), i * tick / length]),
    yTicks: [["100%", 0], ["50%", 0.5], ["0%", 1]],
    draw(pen, width, height) {
      const x = index => Math.round(index * width / mean.length);
      const y = share => (1 - share) * (height - 2 * devicePixelRatio) + devicePixelRatio;
      pen.fillStyle = colour("rule");
      for (const share of [0, 0.5, 1]) pen.fillRect(0, Math.round(y(share)) - 1, width, devicePixelRatio);
      Object.assign(pen, {fillStyle: colour("accent"), strokeStyle: colour("accent"), globalAlpha: 0.18,
                          lineWidth: 2 * devicePixelRatio, lineJoin: "round"});
      for (const [index, share] of mean.entries()) {
        if (share === null) continue;
        pen.fillRect(x(index), y(greatest[index]), x(index + 1) - x(index), y(least[index]) - y(greatest[index]));
        if ((mean[index - 1] ?? null) === null) pen.moveTo(x(index), y(share));
        pen.lineTo(x(index), y(share));
        pen.lineTo(x(index + 1), y(share));
      }
      pen.globalAlpha = 1;
      pen.stroke();
    },
    describe: index => `From ${duration(index * step)} to ${duration((index + 1) * step)}: ` + (
        mean[index] === null ? "not recorded"
                             : `${percent(mean[index])} in MPI; ranks from ${percent(least[index])} to ${percent(greatest[index])}`),
  }));
}

// ---- Call sites ----

function detailsOf(site, span) {
  const facts = [
    `Called by ${counted(site.ranks, "rank")}`, site.communicator && `on ${site.communicator}`,
    `${duration(site.time_s / site.calls)} for each call`, `at most ${duration(site.longest_call_s)}`,
    `${size(site.bytes_sent)} sent`, `${size(site.bytes_received)} received`];
  const waits = site.waits.length === 0 ? element("p", "No rank waited here.") : table([
    {title: "Who", style: ".left", cell: wait => rankName(wait.rank)},
    {title: "Waited for", style: ".left", cell: wait => rankName(wait.for)},
    {title: "How long", cell: wait => duration(wait.time_s)},
    {title: "", style: ".wide", cell: wait => bar({waiting: wait.time_s}, site.waits[0].time_s)},
  ], site.waits, ".plain");
  return element("tr.details", element(
      "td.wraps", {colspan: span}, element("p.note", facts.filter(Boolean).join("  ·  ")), waits));
}

function showSites() {
  const total = timeOf(profile.totals), longest = most(profile.sites, site => site.time_s);
  const bytesOf = site => site.bytes_sent + site.bytes_received;
  const toggle = (site, control) => {
    const row = control.closest("tr"), opens = control.getAttribute("aria-expanded") === "false";
    control.setAttribute("aria-expanded", opens);
    if (opens) row.after(detailsOf(site, columns.length));
    else row.nextSibling.remove();
  };
  const columns = [
    {title: "Call", style: ".left",
     cell: site => button(site === profile.sites[blamed.site] ? ".blamed" : "", {"aria-expanded": false},
                          site.call, control => toggle(site, control))},
    {title: "Where", style: ".wraps", cell: site => element("code", site.where)},
    {title: "Time", measure: site => site.time_s,
     cell: site => [duration(site.time_s), element("span.note.share", ` ${percent(site.time_s / total || 0)}`)]},
    {title: "", style: ".wide",
     cell: site => bar({waiting: site.waiting_s, transfer: site.time_s - site.waiting_s}, longest)},
    {title: "Waiting", measure: site => site.waiting_s, cell: site => duration(site.waiting_s)},
    {title: "Longest for", style: ".left.apart", cell: ({awaited: [first], waiting_s: waiting}) =>
        first ? [rankName(first.rank), element("span.note", ` (${percent(first.time_s / waiting || 0)})`)] : ""},
    {title: "Calls", measure: site => site.calls, cell: site => count(site.calls)},
    {title: "Bytes", measure: bytesOf, cell: site => bytesOf(site) === 0 ? "–" : size(bytesOf(site))},
  ];

  const sites = [...profile.sites], body = element("tbody");
  let shown = 12;
  const more = button(".action", {}, "", () => {
    const first = shown;
    shown += 100;
    fill();
    body.children[first].querySelector("button").focus();
  });
  function fill() {
    body.replaceChildren(...sites.slice(0, shown).map(site => rowOf(columns, site)));
    more.textContent = `Show more of the ${count(sites.length)} sites`;
    more.hidden = shown >= sites.length;
  }
  function sortBy(header, measure) {
    const descends = header.getAttribute("aria-sort") !== "descending";
    for (const each of headers) each.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descends ? "descending" : "ascending");
    sites.sort(byLargest(site => descends ? measure(site) : -measure(site)));
    fill();
  }
  const headers = columns.map(({title, style = "", measure}) => element(
      `th${style}`, {scope: "col"},
      measure ? button("", {}, title, control => sortBy(control.parentNode, measure)) : title));
  sortBy(headers[2], columns[2].measure);
  part("sites").append(element("div.scrolls", element("table", element("thead", element("tr", headers)), body)),
                       element("div.actions", more));
}

// ---- Traffic ----

function showTraffic() {
  const {ranks_per_cell: perCell, cells} = profile.traffic, total = profile.ranks.length;
  if (cells.length === 0) return part("traffic").append(element("p", "There was none of these."));
  const side = Math.ceil(total / perCell), grid = new Map();
  for (const [from, to, messages, bytes] of cells)
    grid.set(from / perCell * side + to / perCell, {messages, bytes});
  const group = cell => perCell === 1 ? `rank ${cell}`
                                      : `ranks ${cell * perCell}–${Math.min((cell + 1) * perCell, total) - 1}`;
  const legend = element("p.legend");
  let measure = "bytes";

  const map = chart({
    label: "Traffic from each rank to each other", columns: side, rows: side,
    heightFor: width => Math.min(width, 120 * side), xTicks: rankTicks(), yTicks: rankTicks(),
    titles: ["receiving rank", "sending rank"],
    draw(pen, width, height) {
      const values = [...grid.values()].map(cell => cell[measure]).filter(Boolean);
      const high = most(values, value => value), low = values.reduce((a, b) => Math.min(a, b), high);
      // The scale is logarithmic, and spans at least a factor of ten, so that near equals look equal.
      const bottom = Math.min(low, Math.ceil(high / 10)), inWords = measure === "bytes" ? size : count;
      legend.replaceChildren(element("span", inWords(bottom), element("i.scale"), inWords(high)),
                             element("span.note", "on a logarithmic scale"));
      const [cold, hot, empty] = ["heat-low", "heat-high", "inset"].map(colour);
      const channels = hex => [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16));
      const shades = Array.from({length: 65}, (_, step) => `rgb(${channels(cold).map(
          (from, index) => Math.round(from + (channels(hot)[index] - from) * step / 64))})`);
      const edge = (place, length) => Math.round(place * length / side), gap = side <= 32 ? devicePixelRatio : 0;
      pen.fillStyle = empty;
      pen.fillRect(0, 0, width, height);
      for (const [index, {[measure]: value}] of grid) {
        if (value === 0) continue;
        const row = Math.floor(index / side), column = index % side;
        const x = edge(column, width), y = edge(row, height);
        pen.fillStyle = shades[high > bottom ? Math.round(64 * Math.log(value / bottom) / Math.log(high / bottom)) : 64];
        pen.fillRect(x, y, edge(column + 1, width) - x - gap, edge(row + 1, height) - y - gap);
      }
    },
    describe(to, from) {
      const {messages = 0, bytes = 0} = grid.get(from * side + to) ?? {};
      return `From ${group(from)} to ${group(to)}: ${size(bytes)} in ${counted(messages, "message")}`;
    }});
  const choices = ["Bytes", "Messages"].map((name, index) => button(".action", {"aria-pressed": index === 0}, name, chosen => {
    for (const choice of choices) choice.setAttribute("aria-pressed", choice === chosen);
    measure = name.toLowerCase();
    map.redraw();
  }));
  part("traffic").append(element("div.actions", choices), map, legend);
}

function showSizes() {
  const used = profile.transports.filter(transport => transport.sizes.length !== 0);
  if (used.length === 0) part("sizes").append(element("p", "There were none."));
  for (const {name, sizes} of used) {
    const largest = most(sizes, bin => bin.messages), bins = [];
    for (let from = sizes[0].from_bytes; from <= sizes.at(-1).from_bytes; from = 2 * from || 1)
      bins.push(sizes.find(bin => bin.from_bytes === from) ?? {from_bytes: from, messages: 0, bytes: 0});
    const totals = ` ${counted(sum(sizes, bin => bin.messages), "message")}, ${size(sum(sizes, bin => bin.bytes))}`;
    part("sizes").append(element("h3", name, element("span.note", totals)), table([
      {title: "Size", cell: ({from_bytes: from}) => from < 2 ? size(from) : `${size(from)} to <${size(2 * from)}`},
      {title: "", style: ".wide", cell: bin => bin.messages === 0 ? null : bar({transfer: bin.messages}, largest)},
      {title: "Messages", cell: bin => count(bin.messages)},
      {title: "Bytes", cell: bin => size(bin.bytes)},
    ], bins, ".plain"));
  }
}

// ---- Inside the library ----

function showLibrary() {
  const total = field => sum(ranks, rank => rank[field]);
  const worst = field => ranks.reduce((top, rank) => rank[field] > top[field] ? rank : top);
  const tile = (title, figure, note) => element("div.tile", title, element("b", figure), element("p.note", note));
  const pile = worst("unexpected_peak_bytes"), held = worst("times_held_back"), starved = worst("core_wait_s");
  const crowded = profile.hosts.filter(host => host.crowded), lost = total("peers_without_single_copy");
  const connected = profile.transports.filter(transport => transport.connections !== 0);

  part("library").append(element("div.tiles",
      tile("Unexpected messages", count(total("unexpected_messages")),
           pile.unexpected_peak_bytes === 0 ? "None came before its receive."
               : `They came before their receives. Rank ${pile.number} held up to ${size(pile.unexpected_peak_bytes)}.`),
      tile("Senders held back", counted(total("times_held_back"), "time"),
           held.times_held_back === 0 ? "No sender ran out of credit."
               : `Rank ${held.number} ran out of its receivers’ credit most often.`),
      tile("Connections made", count(total("connections")),
           connected.length === 0 ? "No rank sent to another."
               : `${connected.map(({name, connections}) => `${count(connections)} by ${name}`).join(", ")}; each direction counts.`),
      tile("Crowded hosts", `${count(crowded.length)} of ${count(profile.hosts.length)}`,
           (crowded.length === 0 ? "" : `${crowded[0].name} has more ranks than cores. `) +
               `Rank ${starved.number} waited longest for a core: ${duration(starved.core_wait_s)}.`),
      tile("Single copy", lost === 0 ? "Not lost" : "Lost",
           lost === 0 ? "No connection within a host lacks it."
               : `On ${counted(lost, "connection")}; weft_info btl sm says why.`)));

  if (profile.algorithms.length !== 0)
    part("library").append(element("h3", "Algorithms chosen", element("span.note", " also for the steps of other collectives")), table([
      {title: "Collective", style: ".left", cell: use => use.collective},
      {title: "Component", style: ".left", cell: use => use.component},
      {title: "Algorithm", style: ".left", cell: use => element("code", use.algorithm ?? "–")},
      {title: "Calls", cell: use => count(use.calls)},
      {title: "", style: ".wide", cell: use => bar({transfer: use.calls}, most(profile.algorithms, each => each.calls))},
    ], [...profile.algorithms].sort(byLargest(use => use.calls))));
  part("library").append(element("details", element("summary", "All counters"), table([
    {title: "Counter", style: ".left", cell: counter => element("code", counter.name)},
    {title: "Meaning", style: ".wraps", cell: counter => counter.help},
    {title: "Total", cell: counter => counter.total === null ? "" : count(counter.total)},
    {title: "Largest", cell: counter => count(counter.largest)},
    {title: "On rank", cell: counter => String(counter.rank)},
  ], profile.counters)));
}

// ---- The page ----

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  part("theme").textContent = isDark ? "Light theme" : "Dark theme";
  for (const redraw of charts) redraw();
}

for (const show of [showHeader, showVerdict, showRanks, showTimeline, showSites, showTraffic, showSizes, showLibrary])
  show();
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", event => setTheme(event.matches));
part("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
addEventListener("resize", () => charts.forEach(redraw => redraw()));
