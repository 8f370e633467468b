// One call, opened: its segments, whom it waited for, and the tree of `iotrail why --call`.

/**
 * A line for each reason and culprit, with its segments where they lie in the call.
 * @param {SlowCall} call
 */
function causeLines({row, causes, segments}) {
    return causes.map((cause, index) => {
        const pieces = segments.filter(segment => segment[2] === index).map(segment => {
            const [fromNs, ns, , certainty] = segment;
            const piece = bar(`stage-${cause.stage} ${certainty}`, ns / row.total_ns);
            /** @type {Fact[]} */
            const facts = [
                ['start', `+${formatDuration(fromNs)}`], ['took', formatDuration(ns)],
                ['certainty', certainty], ['culprit', cause.culprit ?? 'none known']
            ];

            piece.style.left = `${fromNs / row.total_ns * 100}%`;
            return withTooltip(piece, cause.reason, facts);
        });
        const label = make('span', 'name', reasonKey(cause),
                           cause.culprit && make('span', 'culprit', cause.culprit),
                           make('span', 'certainty remark', cause.certainty));

        label.title = cause.text;
        return make('div', 'line', label,
                    make('span', 'share', formatShare(cause.total_ns / row.total_ns)),
                    make('span', 'share', formatDuration(cause.total_ns)),
                    make('span', 'stacked placed', ...pieces));
    });
}

/**
 * @param {Child} legend
 * @param {[string, string]} titles
 * @param {number} lengthNs
 */
function scaleLine(legend, titles, lengthNs) {
    const ticks = valueTicks(SCALES.duration, lengthNs * 0.85, 4).map(({value, label}) => {
        const tick = make('span', '', label);
        tick.style.left = `${value / lengthNs * 100}%`;
        return tick;
    });
    return make('div', 'line scale', make('span', 'legend', legend),
                ...titles.map(title => make('span', 'share', title)),
                make('span', 'ticks', ...ticks));
}

/** @param {SlowCall} call */
function segmentChart(call) {
    const lines = causeLines(call);
    const cut = call.segments_cut &&
                   make('p', 'remark', 'Of its many segments, only the longest are drawn.');

    return lines.length > 0 &&
           make('div', 'waterfall segments',
                scaleLine('Reason, culprit and certainty', ['Share', 'Took'], call.row.total_ns),
                ...lines, foldButton(lines.slice(6), 'more reason'), cut);
}

/**
 * The call, and then each thread that the one before waited for.
 * @param {SlowCall} call
 */
function chainLinks({row}) {
    const caller = {
        ...row,
        text: `${formatProcess(row)} spent ${formatDuration(row.total_ns)} in ${row.call}`
    };
    return [caller, ...row.chain].map(
        link => make('li', '', stageKey(link.cause), make('span', '', link.text)));
}

/**
 * @param {TreeLine} line
 * @param {number} startNs
 * @param {number} lengthNs
 */
function waterfallLine([depth, label, trouble, isFlush, from, issue, to], startNs, lengthNs) {
    const name = make('span', 'name', wrapped(label), trouble && make('span', 'trouble', trouble));

    name.style.setProperty('--depth', String(depth));
    if (from === null || to === null)
        return make('div', depth ? 'line' : 'line title', name);

    const issued = Math.min(Math.max(issue ?? to, from), to);
    const [left, middle, right] =
        [from, issued, to].map(ns => Math.max(ns - startNs, 0) / lengthNs);
    const start = (from < startNs ? '−' : '+') + formatDuration(Math.abs(from - startNs));
    const [waiting, working] =
        [depth ? 'stage-queue' : 'plain', isFlush ? 'stage-flush' : 'stage-device'];
    // No bar is thinner than two pixels, which would make much of a moment's wait.
    const waitShows = issued - from > (to - from) / 100;
    const bars =
        make('span', 'stacked', bar('gap', left), waitShows && bar(waiting, middle - left),
             issue !== null && bar(working, right - middle));
    /** @type {Fact[]} */
    const facts = [['start', start], ['took', formatDuration(to - from)]];

    if (depth && issued > from)
        facts.push([key(waiting, 'waiting'), formatDuration(issued - from)]);
    if (issue !== null)
        facts.push([key(working, 'on the device'), formatDuration(to - issued)]);
    return make('div', depth ? 'line' : 'line title', name, make('span', 'share', start),
                make('span', 'share', formatDuration(to - from)), withTooltip(bars, label, facts));
}

/**
 * A long section shows its first lines, and the rest on request.
 * @param {HTMLElement[]} lines
 */
function foldedSection(lines) {
    const FIRST_LINES = 16;
    const rest = lines.length > FIRST_LINES + 2 ? lines.slice(FIRST_LINES) : [];
    return [...lines, foldButton(rest, 'more line')];
}

/** @param {SlowCall} call */
function waterfall({row, tree, lines_left_out}) {
    const lengthNs = Math.max(largest(tree.map(line => line[6] ?? 0)) - row.time_ns, 1);
    const legend = make('span', 'legend', key('stage-queue', 'waiting'),
                        key('stage-device', 'on the device'), key('stage-flush', 'cache flush'));
    /** @type {HTMLElement[][]} */
    const sections = [];

    if (tree.length === 1 && !lines_left_out)
        return make('p', 'remark', 'The trace ties no block I/O to this call.');
    for (const line of tree) {
        if (!line[0])
            sections.push([]);
        sections[sections.length - 1].push(waterfallLine(line, row.time_ns, lengthNs));
    }
    return make(
        'div', 'waterfall tree', scaleLine(legend, ['Start', 'Took'], lengthNs),
        ...sections.flatMap(foldedSection),
        lines_left_out > 0 &&
            make('p', 'remark', `The command below shows ${plural(lines_left_out, 'more line')}.`));
}

/** @param {SlowCall} call */
function circumstances({row}) {
    return [
        `Call ${row.id}`,
        row.path,
        row.bytes !== null && formatSize(row.bytes),
        row.offset !== null && `at offset ${formatCount(row.offset)}`,
        row.api !== 'syscall' && `by ${row.api}`,
        row.result !== null && `returned ${row.result}`,
        row.written_ns !== null && `data on the device after ${formatDuration(row.written_ns)}`,
        row.durable_ns !== null && `durable after ${formatDuration(row.durable_ns)}`,
        row.cycle && 'its waits form a cycle',
        row.inferred && 'some links are inferred',
    ].filter(Boolean)
        .join(' · ');
}

/** @param {SlowCall} call */
function callDetail(call) {
    const {row} = call;
    const frames = call.stack.map(frame => make('li', '', frame));
    const stack = frames.length > 0 &&
                  make('div', '', make('h3', '', 'Called from'), make('ol', 'frames', ...frames),
                       foldButton(frames.slice(4), 'more frame'));
    const chain = row.chain.length > 0 && make('div', '', make('h3', '', 'Wait chain'),
                                               make('ol', 'chain', ...chainLinks(call)));

    const alone = row.pid !== null &&
        named(button('more', () => changeView({pid: row.pid}), `Only ${formatProcess(row)}`),
              `process of ${row.id}`);

    return make('div', 'call', make('p', 'verdict', row.verdict),
                make('p', 'remark', circumstances(call)), segmentChart(call),
                (chain || stack) && make('div', 'pair', chain, stack),
                waterfall(call), advice(row.advice),
                make('p', 'actions', command(`why --call ${row.id}`), alone));
}

/** @param {string|null} text */
function advice(text) {
    return text && make('p', 'advice', make('b', '', 'Try: '), text);
}
