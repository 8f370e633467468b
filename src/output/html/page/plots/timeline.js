// The section that plots one source over time.

/** @param {Source} source */
function tilesOf(source) {
    const {device, track} = source;
    const {stretch} = view;
    const latency = latencyOf(source, stretch);
    const [failed, pending] =
        [total(track, ['failed'], stretch), total(track, ['pending'], stretch)];
    /**
     * @param {string} label
     * @param {string} value
     */
    const tile = (label, value, className = '') =>
        make('div', className, make('dt', '', label), make('dd', '', value));

    return [
        tile(device ? 'I/Os' : 'Calls', formatCount(total(track, ACTIVITIES, stretch))),
        tile(device ? 'IOPS' : 'Calls per second',
             formatNumber(perSecond(track, ACTIVITIES, stretch))),
        tile('Throughput',
             formatThroughput(perSecond(track, ['read_bytes', 'write_bytes'], stretch))),
        tile('Mean in flight', formatNumber(meanDepth(track, stretch))),
        tile('Median latency', formatPercentile(latency, 'p50_ns')),
        tile('99th percentile', formatPercentile(latency, 'p99_ns')),
        tile('Slowest', formatDuration(latency?.max_ns ?? null)),
        failed > 0 && tile('Failed', formatCount(failed), 'trouble'),
        pending > 0 && tile('Never ended', formatCount(pending), 'trouble'),
    ];
}

/** @param {Source} source */
function tileDefinitions(source) {
    const {device} = source;
    const unit = device?.flags.includes('bio_based') ? 'Bios' : 'Requests';
    const what = device ? `${unit} that completed, flushes included, timed from queueing.` :
                          'Calls of every kind; those that returned are timed.';

    return [
        `${what} Each counts where it began. `,
        latencyOf(source, view.stretch)?.rough && '≈ is within 10%. ',
        isNarrowed() && commandFor('report', view.stretch),
    ];
}

/**
 * @param {Source} source
 * @param {HTMLElement} area
 * @param {HTMLElement} heatLegend
 * @return {DrawnPlot[]}
 */
function drawPlots(source, area, heatLegend) {
    const width = Math.max(area.clientWidth - GUTTER, 1);
    const bins = makeBins(view.stretch, width);
    const others = [...chartsOf(source), offsetMap(source)];
    const plots = [
        ...lanesOf(source), heatMap(source), timeAxis(), ...others,
        others.some(Boolean) ? timeAxis() : null
    ];
    const figures = document.createDocumentFragment();

    fill(heatLegend);

    const drawn = plots.flatMap(plot => {
        if (!plot)
            return [];

        const canvas = make('canvas');
        const frame = makeFrame(canvas, width, plot.height, bins);
        const legend = plot.draw(frame);
        const caption = plot.title && make('figcaption', '', make('h3', '', plot.title),
                                           make('span', 'legend', ...legend));
        const figure = make('figure', '', caption, canvas);

        if (plot.name === 'heat')
            fill(heatLegend, ...legend);
        figure.dataset.plot = plot.name;
        figures.append(figure);
        return [{plot, canvas, frame}];
    });
    fill(area, figures);
    return drawn;
}

function showTimeline() {
    const title = make('h2');
    const tiles = make('dl', 'tiles');
    const heatLegend = make('span', 'legend');
    const area = make('div', 'plots');
    const cursor = new Cursor(area);
    const keys = make(
        'p', 'keys remark',
        'Arrows move. Shift and arrows choose a stretch, Enter narrows to it, and Escape widens again.');
    /** @type {[string, Activity|null][]} */
    const filters = [['All', null], ['Reads', 'read'], ['Writes', 'write'], ['Flushes', 'flush']];
    const filter =
        chooser('Operations in the heat map', filters, activity => changeView({activity}));
    const caption = make('div', 'caption', make('h3', '', 'Latency'), filter.element, heatLegend);
    const definitions = make('p', 'remark definitions');

    area.setAttribute('role', 'application');
    area.setAttribute('aria-label', `Plots over time. ${keys.textContent}`);
    fill(byId('timeline'), make('div', 'heading', title), tiles, definitions, caption, area, keys);
    followView(() => {
        const {source} = view;
        if (!source)
            return;

        fill(title, source.device ? `${source.name} over time` : 'Calls over time');
        fill(tiles, ...tilesOf(source));
        fill(definitions, ...tileDefinitions(source));
        filter.show(view.activity,
                    activity => !activity || !!source.track?.latencies[activity].length);
        caption.hidden = !total(source.track, ['timed'], WHOLE);
        area.hidden = false;
        cursor.attach(drawPlots(source, area, heatLegend));
    });
}
