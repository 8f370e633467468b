// The lanes on top of the heat map: when flushes, commits, errors and the slowest calls happened.

const LANE_HEIGHT = 15;

/**
 * A mark in each bin that has any, taller with more. Null if the trace has none.
 * @param {string} label
 * @param {string} colourName
 * @param {(stretch: Stretch) => number} countIn
 * @return {Plot|null}
 */
function lane(label, colourName, countIn) {
    const SHORTEST = 5;
    /** @type {number[]} */
    let counts = [];

    /** @type {Plot['draw']} */
    const draw = frame => {
        counts = frame.bins.map(countIn);

        const most = largest(counts);
        drawGround(frame, []);
        drawLabel(frame, LANE_HEIGHT / 2, label);
        frame.pen.fillStyle = colour(colourName);
        counts.forEach((count, bin) => {
            const [left, width] = edgesOf(frame, frame.bins[bin]);
            const height =
                count && Math.round(SHORTEST + (LANE_HEIGHT - 3 - SHORTEST) * count / most);
            frame.pen.fillRect(left, LANE_HEIGHT - 1 - height, Math.max(width - 1, 1), height);
        });
        return [];
    };

    /** @type {Plot['describe']} */
    const describe = bin => [[key(colourName, label), formatCount(counts[bin])]];
    return countIn(WHOLE) ? {name: label, height: LANE_HEIGHT, draw, describe} : null;
}

/**
 * The ten slowest calls in view, each from its start to its end. A click opens one.
 * @return {Plot|null}
 */
function slowCallLane() {
    /** @type {SlowCall[]} */
    let calls = [];
    /** @type {Stretch[]} */
    let bins = [];
    const callIn = (/** @type {number} */ bin) =>
        calls.find(({row}) => stepAt(row.time_ns) < bins[bin].to &&
                       stepAt(row.time_ns + row.total_ns) >= bins[bin].from);

    /** @type {Plot['draw']} */
    const draw = frame => {
        bins = frame.bins;
        calls = slowCallsInView().slice(0, Table.FIRST_ROWS);
        drawGround(frame, []);
        drawLabel(frame, LANE_HEIGHT / 2, 'slowest calls');
        frame.pen.strokeStyle = colour('ground');
        for (const {row} of [...calls].reverse()) {
            const left = Math.max(frame.x(row.time_ns), 0);
            const width = Math.max(frame.x(row.time_ns + row.total_ns) - left, 3);
            frame.pen.fillStyle = colour(`stage-${row.cause}`);
            frame.pen.fillRect(left, 3, width, LANE_HEIGHT - 5);
            frame.pen.strokeRect(left, 2, width, LANE_HEIGHT - 3);
        }
        return [];
    };

    /** @type {Plot['describe']} */
    const describe = bin => {
        const row = callIn(bin)?.row;
        if (!row)
            return [];
        return [
            [`${row.call} by ${formatProcess(row)}`, formatDuration(row.total_ns)],
            [stageKey(row.cause), formatDuration(row.stages[row.cause])]
        ];
    };

    /** @param {number} bin */
    const click = bin => {
        const call = callIn(bin);
        if (call)
            revealCall(call);
    };
    return data.slowest.calls.length ?
               {name: 'slowest calls', height: LANE_HEIGHT, draw, describe, click} :
               null;
}

/** @param {Source} source */
function lanesOf(source) {
    /**
     * @param {Source[]} counted
     * @param {Measure[]} measures
     */
    const counter = (counted, ...measures) => (/** @type {Stretch} */ stretch) =>
        sum(counted.map(({track}) => total(track, measures, stretch)));
    const disks = source.device ? [source] : deviceSources;
    const withFilesystems = source.device ? reachableFrom(source, disksAbove) : deviceSources;
    const lowest = disks.filter(disk => source.device || !disksBeneath(disk).length);

    return [
        slowCallLane(),
        lane('lost events', 'bad', ({from, to}) => sum(data.history.lost.slice(from, to))),
        lane('failed', 'bad', counter([source], 'failed')),
        lane('never ended', 'bad', counter([source], 'pending')),
        lane('journal commits', 'stage-journal', counter(withFilesystems, 'commits')) ??
            lane('journal writes', 'stage-journal', counter(disks, 'journal_writes')),
        lane('flushes', 'stage-flush', counter(lowest, 'cache_flushes')),
    ];
}
