// Where the marks of each axis go, and what they say. Whatever the range, there are only a few.

/** @typedef {{value: number, label: string}} Tick */

/**
 * The least of 1, 2, 5, 10, 20 and so on that is at least `value`.
 * @param {number} value
 */
function roundUp(value) {
    const decade = 10 ** Math.floor(Math.log10(value));
    return decade * ([1, 2, 5].find(factor => decade * factor >= value) ?? 10);
}

/**
 * The same for bytes, in the unit in which they will be written.
 * @param {number} bytes
 */
function roundSizeUp(bytes) {
    const unit = 1024 ** sizePower(bytes);
    const rounded = roundUp(bytes / unit);
    return (rounded === 1000 || rounded === 2000 ? 1024 : rounded) * unit;
}

/**
 * The same for a clock, whose minutes and hours do not divide by ten.
 * @param {number} ns
 */
function roundClockUp(ns) {
    const seconds = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
    if (!clock || ns <= 10 * NS_PER_S)
        return roundUp(ns);

    const round = seconds.map(count => count * NS_PER_S).find(spacing => spacing >= ns);
    return round ?? roundUp(Math.max(ns / NS_PER_DAY, 1)) * NS_PER_DAY;
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} spacing
 * @param {(value: number) => string} format
 * @return {Tick[]}
 */
function ticksBetween(from, to, spacing, format) {
    const first = Math.ceil(from / spacing);
    const count = Math.floor((to - first * spacing) / spacing + 1e-9) + 1;
    const values = Array.from({length: count}, (_, i) => (first + i) * spacing);
    return values.map(value => ({value, label: format(value)}));
}

/**
 * @typedef {object} Scale
 * @property {(value: number) => string} format
 * @property {(value: number, spacing: number) => string} formatRound
 * @property {(value: number) => number} roundUp
 */

/** @type {Record<'number'|'rate'|'throughput'|'duration', Scale>} */
const SCALES = {
    number: {format: formatNumber, formatRound: formatRoundNumber, roundUp},
    rate: {
        format: value => `${formatNumber(value)}/s`,
        formatRound: value => `${formatRoundNumber(value)}/s`,
        roundUp,
    },
    throughput: {
        format: formatThroughput,
        formatRound: (value, spacing) => `${formatRoundSize(value, spacing)}/s`,
        roundUp: roundSizeUp,
    },
    duration: {format: formatDuration, formatRound: value => formatRoundDuration(value), roundUp},
};

/**
 * From zero.
 * @param {Scale} scale
 * @param {number} peak Above zero.
 * @param {number} count At most this many besides zero.
 */
function valueTicks(scale, peak, count) {
    const spacing = scale.roundUp(peak / count);
    return ticksBetween(0, peak, spacing, value => value ? scale.formatRound(value, spacing) : '0');
}

/**
 * Round moments, as many as there is room to label.
 * @param {number} fromNs
 * @param {number} toNs
 * @param {number} width
 */
function momentTicks(fromNs, toNs, width) {
    const ROOM_PER_LETTER = 10;  // with enough between them for the outer ones to move inwards
    const originNs = clock?.sinceMidnightNs ?? 0;
    const lengthNs = Math.max(toNs - fromNs, 1);
    const format = (/** @type {number} */ ns, /** @type {number} */ spacing) =>
        formatMoment(ns, spacing, lengthNs);
    // Far into a trace, numbers no longer tell every nanosecond apart.
    const finestNs = Math.max((originNs + toNs) * Number.EPSILON * 1e6, 1);
    const isExact = originNs + toNs <= Number.MAX_SAFE_INTEGER;
    let spacing = roundClockUp(Math.max(lengthNs / width * 70, isExact ? 1 : finestNs));

    while (spacing <= lengthNs &&
           spacing / lengthNs * width < format(toNs, spacing).length * ROOM_PER_LETTER)
        spacing = roundClockUp(spacing * 1.01);
    return ticksBetween(originNs + fromNs, originNs + toNs, spacing,
                        ns => format(ns - originNs, spacing))
        .map(({value, label}) => ({value: value - originNs, label}));
}

/**
 * On a logarithmic axis.
 * @param {number} lowNs
 * @param {number} highNs
 * @return {Tick[]}
 */
function latencyTicks(lowNs, highNs) {
    const decades = Math.log10(highNs / lowNs);
    const factors = decades > 3 ? [1] : [1, 2, 5];
    const powers = Array.from({length: 20}, (_, power) => power)
                       .filter(power => decades < 12 || power % 3 === 0);

    return powers.flatMap(power => factors.map(factor => factor * 10 ** power))
        .filter(ns => ns >= lowNs && ns <= highNs)
        .map(ns => ({value: ns, label: formatRoundDuration(ns)}));
}

/**
 * Values count bytes from `firstSector`. So do the labels, far into a disk, where round offsets
 * would be too long to read.
 * @param {bigint} firstSector
 * @param {number} lengthBytes
 */
function offsetTicks(firstSector, lengthBytes) {
    const spacing = roundSizeUp(lengthBytes / 5);
    const firstByte = Number(firstSector) * SECTOR_BYTES;
    const isRelative = firstByte > 50 * spacing;
    const base = isRelative ? 0 : firstByte;
    const format = (/** @type {number} */ bytes) =>
        `${isRelative ? '+' : ''}${formatRoundSize(bytes, spacing)}`;
    const ticks = ticksBetween(base, base + lengthBytes, spacing, format);

    return {isRelative, ticks: ticks.map(({value, label}) => ({value: value - base, label}))};
}
