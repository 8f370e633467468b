// Throughput, IOPS, queue depth, mean latency and seeks.

/** @typedef {{label: string, colour: string, value: (bin: Stretch) => number}} Layer */

/**
 * @typedef {object} Scale
 * @property {(value: number) => string} format
 * @property {(value: number) => string} [formatRound]
 * @property {(value: number) => number} [roundUp]
 */

/**
 * Layers stacked on each other. Null if all is zero, throughout the trace.
 * @param {string} name
 * @param {string} title
 * @param {Scale} scale
 * @param {Layer[]} allLayers
 * @return {Plot|null}
 */
function stackedChart(name, title, scale, allLayers) {
    const layers = allLayers.filter(layer => layer.value(WHOLE) > 0);
    const keyOf = (/** @type {Layer} */ layer) => key(layer.colour, layer.label);
    /** @type {number[][]} */
    let values = [];

    /** @param {Frame} frame */
    function draw(frame) {
        const {pen, height, bins} = frame;
        const formatRound = scale.formatRound ?? scale.format;

        values = bins.map(bin => layers.map(layer => layer.value(bin)));

        const peak = largest(values.map(sum)) || 1;
        const spacing = (scale.roundUp ?? roundUp)(peak / 3);
        const y = (/** @type {number} */ value) =>
            height - value / Math.max(peak, spacing) * height;

        drawGround(frame, multiplesBetween(0, peak, spacing)
                              .map(value => [y(value), value ? formatRound(value) : '0']));
        layers.forEach((layer, i) => {
            pen.fillStyle = colour(layer.colour);
            bins.forEach((bin, j) => {
                const [left, width] = edgesOf(frame, bin);
                const bottom = y(sum(values[j].slice(0, i)));
                const thickness = values[j][i] && Math.max(height - y(values[j][i]), 1);
                pen.fillRect(left, bottom - thickness, width, thickness);
            });
        });
        return allLayers.length > 1 ? layers.map(keyOf) : [];
    }

    /** @type {Plot['describe']} */
    const describe = bin => layers.map((layer, i) => [keyOf(layer), scale.format(values[bin][i])]);
    return layers.length ? {name, title, height: 64, draw, describe} : null;
}

/**
 * Waiting is told from being on the device only where the trace has requests and their issue.
 * @param {Source} source
 * @return {Layer[]}
 */
function depthLayers({device, track}) {
    /** @param {Measure} measure */
    const mean = measure => (/** @type {Stretch} */ bin) =>
        total(track, [measure], bin) / lengthOf(bin);

    if (!device || device.flags.includes('bio_based') || !data.summary.actions.D)
        return [{label: 'in flight', colour: 'plain', value: bin => meanDepth(track, bin)}];
    return [
        {label: 'on the device', colour: 'stage-device', value: mean('issued_ns')},
        {label: 'in the queue', colour: 'stage-queue', value: mean('queued_ns')},
    ];
}

/** @param {Source} source */
function chartsOf(source) {
    const {device, track} = source;
    /**
     * @param {string} label
     * @param {string} colour
     * @param {Measure} measure
     * @return {Layer}
     */
    const rate = (label, colour, measure) =>
        ({label, colour, value: bin => perSecond(track, [measure], bin)});
    const rates = {format: (/** @type {number} */ value) => `${formatNumber(value)}/s`};
    const sizes = {format: formatThroughput, roundUp: roundSizeUp};
    const durations = {format: formatDuration, formatRound: formatRoundDuration};
    const meanLatency = (/** @type {Stretch} */ bin) => latencyOf(track, bin)?.mean ?? 0;

    return [
        stackedChart('throughput', 'Throughput', sizes,
                     [rate('read', 'read', 'read_bytes'), rate('written', 'write', 'write_bytes')]),
        stackedChart('iops', device ? 'IOPS' : 'Calls per second', rates,
                     [
                         rate('reads', 'read', 'read'),
                         rate('writes', 'write', 'write'),
                         rate(device ? 'flushes' : 'syncs', 'stage-flush', 'flush'),
                         rate('others', 'plain', 'other'),
                     ]),
        stackedChart('depth', device ? 'Queue depth' : 'Calls in progress', {format: formatNumber},
                     depthLayers(source)),
        stackedChart('latency', 'Mean latency', durations,
                     [{label: 'mean', colour: 'plain', value: meanLatency}]),
        stackedChart('seeks', 'Seeks', rates, [rate('seeks', 'plain', 'seeks')]),
    ];
}
