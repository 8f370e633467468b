// Numbers with their units, as the text views write them.

const UNKNOWN = '–';
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB', 'ZiB'];
const NS_PER_DAY = 86400 * NS_PER_S;

// Making a formatter takes far longer than using one.
const GROUPED = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 15});

/** @param {number} value */
function formatCount(value) {
    return GROUPED.format(Math.round(value));
}

/**
 * For an axis: every digit, but for the noise of binary fractions.
 * @param {number} value
 */
function formatRoundNumber(value) {
    return GROUPED.format(value);
}

/**
 * About three digits.
 * @param {number} value
 */
function formatNumber(value) {
    return value >= 100 ? formatCount(value) : String(Number(value.toPrecision(value < 1 ? 2 : 3)));
}

/**
 * A value halfway between two goes to the even one, as it does in the text views.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
    const isHalfway = value * 2 ** (digits + 1) % 2 === 1;
    const scale = 10 ** digits;
    return (isHalfway ? 2 * Math.round(value * scale / 2) / scale : value).toFixed(digits);
}

/** @param {number|null} ns */
function formatDuration(ns) {
    if (ns === null)
        return UNKNOWN;
    if (ns < 999.5)
        return `${Math.round(ns)} ns`;
    if (ns < 999950)
        return `${fixed(ns / 1e3, 1)} us`;
    return ns < 999950e3 ? `${fixed(ns / 1e6, 1)} ms` : `${fixed(ns / 1e9, 2)} s`;
}

/**
 * For an axis, where values are round: without trailing zeros, and with all the digits that tell
 * neighbours apart.
 * @param {number} ns
 */
function formatRoundDuration(ns, typicalNs = ns) {
    const power = Math.min(Math.floor(Math.log10(Math.max(typicalNs, 1)) / 3 + 1e-9), 3);
    const unit = ['ns', 'us', 'ms', 's'][power];
    return ns ? `${formatRoundNumber(ns / 1000 ** power)} ${unit}` : '0';
}

/** @param {number} bytes */
function sizePower(bytes) {
    return Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), SIZE_UNITS.length - 1);
}

/** @param {number|null} bytes */
function formatSize(bytes) {
    if (bytes === null)
        return UNKNOWN;

    const power = sizePower(bytes);
    const value = bytes / 1024 ** power;
    return `${fixed(value, power && value % 1 && value < 100 ? 1 : 0)} ${SIZE_UNITS[power]}`;
}

/**
 * For an axis: in the unit of its spacing, in which every label is exact.
 * @param {number} bytes
 * @param {number} spacing
 */
function formatRoundSize(bytes, spacing) {
    const power = sizePower(spacing);
    return `${formatRoundNumber(bytes / 1024 ** power)} ${SIZE_UNITS[power]}`;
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
 * The midnight before the trace began, in the time zone in which the page was made, and how long
 * before it that was. Null for a trace without a clock.
 */
function readClock() {
    const {trace, utc_offset_s} = data.summary;
    if (!trace.started)
        return null;

    const [seconds, fraction] = trace.started.slice(0, -1).split('.');
    const localNs = BigInt(Date.parse(`${seconds}Z`) + utc_offset_s * 1e3) * 1000000n;
    const sinceMidnightNs = localNs % BigInt(NS_PER_DAY);
    return {
        midnightMs: Number((localNs - sinceMidnightNs) / 1000000n),
        sinceMidnightNs: Number(sinceMidnightNs) + Number(fraction),
    };
}

let clock = readClock();

/**
 * "2026-01-31 14:02:11", for a trace with a clock.
 * @param {number} ns
 */
function formatDate(ns) {
    const seconds = Math.floor(((clock?.sinceMidnightNs ?? 0) + ns) / NS_PER_S);
    const date = new Date((clock?.midnightMs ?? 0) + seconds * 1e3);
    return date.toISOString().slice(0, -'.000Z'.length).replace('T', ' ');
}

/**
 * Every moment on the page: the time of day, or seconds into a trace that has no clock.
 * @param {number} ns
 * @param {number} finestNs It has the digits that tell moments this far apart.
 * @param {number} spanNs Moments this far apart need the day as well.
 */
function formatMoment(ns, finestNs = Math.min(data.history.step_ns, 1e6),
                      spanNs = lengthOf(WHOLE)) {
    const digits = Math.min(Math.max(Math.ceil(Math.log10(NS_PER_S / finestNs) - 1e-9), 0), 9);
    const countedNs = (clock?.sinceMidnightNs ?? 0) + ns;
    const nanoseconds = String(Math.floor(countedNs % NS_PER_S)).padStart(9, '0');
    const fraction = digits ? `.${nanoseconds.slice(0, digits)}` : '';
    if (!clock)
        return `${Math.floor(ns / NS_PER_S)}${fraction} s`;

    const [date, time] = formatDate(ns).split(' ');
    return `${spanNs >= NS_PER_DAY ? `${date} ` : ''}${time}${fraction}`;
}

/** @param {Stretch} stretch */
function formatStretch(stretch) {
    return `${formatMoment(timeAt(stretch.from))} to ${formatMoment(timeAt(stretch.to))}`;
}

/**
 * Seconds into the trace, to the nanosecond, as --from and --to take them.
 * @param {number} ns
 */
function formatOffset(ns) {
    const fraction = String(ns % NS_PER_S).padStart(9, '0');
    return `${Math.floor(ns / NS_PER_S)}.${fraction}`.replace(/\.?0*$/, '');
}

/**
 * @param {ReturnType<typeof latencyOf>} latency
 * @param {'p50_ns'|'p99_ns'} which
 */
function formatPercentile(latency, which) {
    return latency ? `${latency.rough ? '≈ ' : ''}${formatDuration(latency[which])}` : UNKNOWN;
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
