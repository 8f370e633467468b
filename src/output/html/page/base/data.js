// The build joins these files into one script, in the order of ../../meson.build.
'use strict';

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');

data.slowest.calls.sort((a, b) => b.row.total_ns - a.row.total_ns);

/** @type {Activity[]} */
const ACTIVITIES = ['read', 'write', 'flush', 'other'];

/** @type {Direction[]} */
const DIRECTIONS = ['read', 'write'];

const SECTOR_BYTES = 512;
const NS_PER_S = 1e9;

/**
 * What the timeline can show: a device, or the calls.
 * @typedef {{name: string, device: Device|null, track: Track|null, offsets: Offsets|null}} Source
 */

/** @typedef {Source & {device: Device}} Disk */

/** @type {Disk[]} */
const deviceSources = data.summary.devices.map((device, i) => ({
    name: device.name,
    device,
    track: data.history.devices[i],
    offsets: data.offsets.devices[i],
}));

/** @type {Source[]} */
const sources = [...deviceSources];
if (data.history.calls)
    sources.unshift({name: 'Calls', device: null, track: data.history.calls, offsets: null});

/**
 * Steps from `from` up to, but without, `to`.
 * @typedef {{from: number, to: number}} Stretch
 */

/** @type {Stretch} */
const WHOLE = {from: 0, to: data.history.length};

/** @param {number} step */
function timeAt(step) {
    const {from_ns, to_ns} = data.summary.window;
    return Math.min(from_ns + step * data.history.step_ns, to_ns);
}

/**
 * The step that holds a moment.
 * @param {number} ns
 */
function stepAt(ns) {
    return Math.floor((ns - data.summary.window.from_ns) / data.history.step_ns);
}

/**
 * The one rule for what a stretch holds, which is that of --from and --to.
 * @param {number} startNs
 * @param {Stretch} stretch
 */
function beganIn(startNs, stretch) {
    return stepAt(startNs) >= stretch.from && stepAt(startNs) < stretch.to;
}

/** @param {Stretch} stretch */
function isWhole(stretch) {
    return stretch.from === WHOLE.from && stretch.to === WHOLE.to;
}

/** @param {Stretch} stretch */
function lengthOf(stretch) {
    return Math.max(timeAt(stretch.to) - timeAt(stretch.from), 1);
}

/** @param {number[]} numbers */
function sum(numbers) {
    return numbers.reduce((total, number) => total + number, 0);
}

/** @param {number[]} numbers */
function largest(numbers) {
    return numbers.reduce((most, number) => Math.max(most, number), 0);
}

/**
 * @param {Track|null} track
 * @param {Measure[]} measures
 * @param {Stretch} stretch
 */
function total(track, measures, stretch) {
    return sum(
        measures.map(name => sum(track?.measures[name].slice(stretch.from, stretch.to) ?? [])));
}

/**
 * @param {Track|null} track
 * @param {Measure[]} measures
 * @param {Stretch} stretch
 */
function perSecond(track, measures, stretch) {
    return total(track, measures, stretch) / lengthOf(stretch) * NS_PER_S;
}

/**
 * The mean number in flight, by Little's law.
 * @param {Track|null} track
 * @param {Stretch} stretch
 */
function meanDepth(track, stretch) {
    return total(track, ['queued_ns', 'issued_ns'], stretch) / lengthOf(stretch);
}

/**
 * @param {Steps} steps
 * @param {(step: number, amount: number) => void} visit
 */
function forEachStep(steps, visit, first = 0) {
    for (let i = first, step = 0; i < steps.length; i += 2) {
        step += steps[i];
        visit(step, steps[i + 1]);
    }
}

/**
 * @param {Steps} steps
 * @param {Stretch} stretch
 */
function sumOfSteps(steps, {from, to}) {
    let within = 0;
    forEachStep(steps, (step, amount) => within += step >= from && step < to ? amount : 0);
    return within;
}

/**
 * @param {Grid} grid
 * @param {(row: number, column: number, amount: number) => void} visit
 */
function forEachCell(grid, visit) {
    for (const row of grid)
        forEachStep(row, (column, amount) => visit(row[0], column, amount), 1);
}

/**
 * The least latency that a row counts.
 * @param {number} row
 */
function latencyAt(row) {
    return 2 ** (row / data.history.rows_per_doubling);
}

for (const {track} of sources) {
    if (!track)
        continue;

    const timed = track.measures.timed = Array(WHOLE.to).fill(0);
    for (const grid of Object.values(track.latencies))
        forEachCell(grid, (_, step, amount) => timed[step] += amount);
}

/**
 * Null if nothing was timed.
 * @param {Track|null} track
 * @param {Stretch} stretch
 */
function meanLatency(track, stretch) {
    const count = total(track, ['timed'], stretch);
    return count ? Math.round(total(track, ['latency_ns'], stretch) / count) : null;
}

/**
 * For a device over the whole page, these are the report's own figures. Otherwise the percentiles
 * are `rough`: the middles of the heat map's rows. Null if nothing was timed.
 * @param {Source} source
 * @param {Stretch} stretch
 * @return {Latency & {rough: boolean}|null}
 */
function latencyOf({device, track}, stretch) {
    const count = total(track, ['timed'], stretch);
    if (!track || !count)
        return null;
    if (device && isWhole(stretch))
        return {...device.io_latency, rough: false};

    /** @type {number[]} */
    const counts = [];
    for (const grid of Object.values(track.latencies)) {
        forEachCell(grid, (row, step, amount) => {
            if (step >= stretch.from && step < stretch.to)
                counts[row] = (counts[row] ?? 0) + amount;
        });
    }

    let [min, max] = [Infinity, 0];
    for (let step = stretch.from; step < stretch.to; step++) {
        if (track.measures.timed[step]) {
            min = Math.min(min, track.measures.min_latency_ns[step] ?? 0);
            max = Math.max(max, track.measures.max_latency_ns[step] ?? 0);
        }
    }

    const percentile = (/** @type {number} */ share) => {
        let below = 0;
        const row = counts.findIndex(amount => (below += amount ?? 0) >= share * count);
        return Math.min(Math.max(latencyAt(row + 0.5), min), max);
    };
    return {
        count,
        min_ns: min,
        mean_ns: meanLatency(track, stretch),
        p50_ns: percentile(0.5),
        p99_ns: percentile(0.99),
        max_ns: max,
        rough: min < max,
    };
}

/**
 * Whose it is: the owner of its data, or else whoever submitted it.
 * @param {SlowIo} io
 */
function ioProcess({row}) {
    return row.owners[0]?.pid ? row.owners[0] : row.submitter;
}

/** @param {Source} source */
function disksBeneath(source) {
    return deviceSources.filter(other => source.device?.beneath.includes(other.name));
}

/** @param {Source} source */
function disksAbove(source) {
    return deviceSources.filter(other => other.device.beneath.includes(source.name));
}

/**
 * `first`, and all that following `next` leads to.
 * @template T
 * @param {T} first
 * @param {(item: T) => T[]} next
 */
function reachableFrom(first, next) {
    const found = new Set([first]);
    for (const item of found)
        next(item).forEach(other => found.add(other));
    return [...found];
}
