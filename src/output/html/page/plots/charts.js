// Throughput, IOPS, queue depth, mean latency and seeks.

/** @typedef {{label: string, colour: string, value: (bin: Stretch) => number}} Layer */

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
    const isDrawn = (/** @type {Layer} */ _, /** @type {number} */ i) => values.some(bin => bin[i]);

    /** @param {Frame} frame */
    function draw(frame) {
        const {pen, height, bins} = frame;

        values = bins.map(bin => layers.map(layer => layer.value(bin)));

        const peak = largest(values.map(sum)) || 1;
        const y = (/** @type {number} */ value) => height - value / peak * height;

        drawGround(frame, valueTicks(scale, peak, 3).map(({value, label}) => [y(value), label]));
        layers.forEach((layer, i) => {
            pen.fillStyle = colour(layer.colour);
            bins.forEach((bin, j) => {
                const [left, width] = edgesOf(frame, bin);
                const bottom = y(sum(values[j].slice(0, i)));
                const thickness = values[j][i] && Math.max(height - y(values[j][i]), 1);
                pen.fillRect(left, bottom - thickness, width, thickness);
            });
        });
        return allLayers.length > 1 ? layers.filter(isDrawn).map(keyOf) : [];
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

/** The chosen process's data, on whichever device. */
function processChart() {
    const process = data.owners.processes.rows.find(({pid}) => pid !== null && pid === view.pid);
    if (!process)
        return null;

    const layers = DIRECTIONS.map(direction => ({
        label: direction === 'read' ? 'read' : 'written',
        colour: direction,
        value: (/** @type {Stretch} */ bin) =>
            sumOfSteps(process[direction].steps ?? [], bin) / lengthOf(bin) * NS_PER_S,
    }));
    return stackedChart('process', `Data of ${formatProcess(process)}, on any device`,
                        SCALES.throughput, layers);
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
    return [
        processChart(),
        stackedChart('throughput', 'Throughput', SCALES.throughput,
                     [rate('read', 'read', 'read_bytes'), rate('written', 'write', 'write_bytes')]),
        stackedChart('iops', device ? 'IOPS' : 'Calls per second', SCALES.rate,
                     [
                         rate('reads', 'read', 'read'),
                         rate('writes', 'write', 'write'),
                         rate(device ? 'flushes' : 'syncs', 'stage-flush', 'flush'),
                         rate('others', 'plain', 'other'),
                     ]),
        stackedChart('depth', device ? 'Queue depth' : 'Calls in progress', SCALES.number,
                     depthLayers(source)),
        stackedChart(
            'latency', 'Mean latency', SCALES.duration,
            [{label: 'mean', colour: 'plain', value: bin => meanLatency(track, bin) ?? 0}]),
        stackedChart('seeks', 'Seeks', SCALES.rate, [rate('seeks', 'plain', 'seeks')]),
    ];
}
