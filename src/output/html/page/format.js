// Numbers with their units, as the text views write them.

const UNKNOWN = '–';

/** @param {number} value */
function formatCount(value) {
    return Math.round(value).toLocaleString('en-US');
}

/**
 * About three digits.
 * @param {number} value
 */
function formatNumber(value) {
    return value >= 100 ? formatCount(value) : String(Number(value.toPrecision(value < 1 ? 2 : 3)));
}

/** @param {number|null} ns */
function formatDuration(ns) {
    if (ns === null)
        return UNKNOWN;
    if (ns < 999.5)
        return `${Math.round(ns)} ns`;
    if (ns < 999950)
        return `${(ns / 1e3).toFixed(1)} us`;
    return ns < 999950e3 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e9).toFixed(2)} s`;
}

/**
 * For an axis, where values are round: without trailing zeros, and with all the digits that tell
 * neighbours apart.
 * @param {number} ns
 */
function formatRoundDuration(ns, typicalNs = ns) {
    const power = Math.min(Math.floor(Math.log10(Math.max(typicalNs, 1)) / 3 + 1e-9), 3);
    const unit = ['ns', 'us', 'ms', 's'][power];
    return ns ? `${Number((ns / 1000 ** power).toFixed(6))} ${unit}` : '0';
}

/** @param {number|null} bytes */
function formatSize(bytes) {
    if (bytes === null)
        return UNKNOWN;

    const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB', 'ZiB'];
    const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
    const value = bytes / 1024 ** power;
    return `${value.toFixed(power && value % 1 && value < 100 ? 1 : 0)} ${units[power]}`;
}

/** @param {number} bytes */
function formatThroughput(bytes) {
    return `${formatSize(bytes)}/s`;
}

/** @param {number} share */
function formatShare(share) {
    return share > 0 && share < 0.005 ? '<1%' : `${Math.round(share * 100)}%`;
}

/**
 * @param {number} count
 * @param {string} singular
 */
function plural(count, singular, several = `${singular}s`) {
    return `${formatCount(count)} ${count === 1 ? singular : several}`;
}

/**
 * "2026-01-31 14:02:11.482" in the time zone in which the page was made; null without a clock.
 * @param {number} ns
 */
function wallClock(ns) {
    const {trace, utc_offset_s} = data.summary;
    if (!trace.started)
        return null;

    const [seconds, fraction] = trace.started.slice(0, -1).split('.');
    const ms = Date.parse(`${seconds}Z`) + utc_offset_s * 1e3 + Math.floor((+fraction + ns) / 1e6);
    return new Date(ms).toISOString().slice(0, -1).replace('T', ' ');
}

/**
 * Seconds into the trace, with enough digits for a step.
 * @param {number} ns
 */
function formatSeconds(ns) {
    const digits = Math.max(Math.ceil(Math.log10(NS_PER_S / data.history.step_ns)), 3);
    return `${(ns / NS_PER_S).toFixed(digits)} s`;
}

/** @param {number} ns */
function formatMoment(ns) {
    return wallClock(ns)?.split(' ')[1] ?? formatSeconds(ns);
}

/** @param {Stretch} stretch */
function formatStretch(stretch) {
    return `${formatSeconds(timeAt(stretch.from))} to ${formatSeconds(timeAt(stretch.to))}`;
}

/** @param {{comm: string|null, pid: number|null}|null} process */
function formatProcess(process) {
    if (!process?.comm && !process?.pid)
        return UNKNOWN;
    return `${process.comm ?? 'process'}${process.pid ? ` (${process.pid})` : ''}`;
}

/**
 * Control characters, and the marks that reverse the text around them, as \xNN.
 * @param {string} text
 */
function visible(text) {
    const escape = (/** @type {number} */ byte) => `\\x${byte.toString(16).padStart(2, '0')}`;
    const unsafe = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
    return text.replace(unsafe,
                        found => Array.from(new TextEncoder().encode(found), escape).join(''));
}
