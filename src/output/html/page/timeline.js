// The section that plots one source over time, and the toolbar that chooses source and stretch.

/** @param {Source} source */
function tilesOf({device, track}) {
    const {stretch} = view;
    const latency = latencyOf(track, stretch);
    const errors = total(track, ['errors'], stretch);
    const about = (/** @type {number|undefined} */ ns) => ns ? `≈ ${formatDuration(ns)}` : UNKNOWN;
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
        tile('Median latency', about(latency?.p50)),
        tile('99th percentile', about(latency?.p99)),
        tile('Slowest', formatDuration(latency?.max ?? null)),
        errors > 0 && tile('Failed', formatCount(errors), 'trouble'),
        !!device?.pending && stretch.to === WHOLE.to &&
            tile('Pending at the end', formatCount(device.pending)),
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
    /** @type {[string, Activity[]][]} */
    const filters =
        [['All', ACTIVITIES], ['Reads', ['read']], ['Writes', ['write']], ['Flushes', ['flush']]];
    const filter =
        chooser('Operations in the heat map', filters, activities => changeView({activities}));
    const caption = make('div', 'caption', make('h3', '', 'Latency'), filter.element, heatLegend);

    area.setAttribute('role', 'application');
    area.setAttribute('aria-label', `Plots over time. ${keys.textContent}`);
    fill(byId('timeline'), make('div', 'heading', title), tiles, caption, area, keys);
    followView(() => {
        const {source} = view;
        if (!source)
            return;

        fill(title, source.device ? `${source.name} over time` : 'Calls over time');
        fill(tiles, ...tilesOf(source));
        filter.show(view.activities);
        caption.hidden = area.hidden = !source.track;
        if (source.track)
            cursor.attach(drawPlots(source, area, heatLegend));
    });
}

function showToolbar() {
    const choice = chooser('Source', sources.map(source => [source.name, source]),
                           source => changeView({source}));
    const stretch = make('output');
    const hint = make('span', 'remark', 'Drag across a plot to narrow the views');
    const widen = () => changeView({stretch: WHOLE});
    const reset = button('push', widen, 'Show the whole trace');

    fill(byId('toolbar'), choice.element, stretch, hint, reset);
    document.addEventListener('keydown', event => event.key === 'Escape' && widen());
    followView(() => {
        if (view.source)
            choice.show(view.source);
        fill(stretch, formatStretch(view.stretch));
        hint.hidden = isNarrowed();
        reset.hidden = !isNarrowed();
    });
}
