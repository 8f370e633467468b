// The slowest calls as stacked bars; or the slowest I/Os, for a trace without calls.

function slowCallsInView() {
    return data.slowest.calls.filter(({row}) => isInView(row.time_ns, row));
}

function slowIosInView() {
    return data.slowest.ios.filter(io => isInView(io.start_ns, ioProcess(io)));
}

/**
 * @param {string} text
 * @param {string} completion
 * @param {number|null} result
 */
function withOutcome(text, completion, result) {
    const trouble = completion === 'pending' ? 'pending' : (result ?? 0) < 0 && 'failed';
    return make('span', 'name', wrapped(text), trouble && make('span', 'trouble', trouble));
}

/** @param {SlowCall} call */
function callLabel({row}) {
    return row.path ? `${row.call} ${row.path}` : row.call;
}

/** @type {Table<SlowCall>} */
const callTable = new Table(
    [
        numberColumn('Took', ({row}) => row.total_ns, formatDuration),
        {
            ...nameColumn('Call', callLabel),
            show: call => withOutcome(callLabel(call), call.row.completion, call.row.result)
        },
        {title: 'Id', value: ({row}) => row.id},
        {title: 'Process', value: ({row}) => formatProcess(row)},
        {title: 'Began', value: ({row}) => row.time_ns, show: ({row}) => formatMoment(row.time_ns)},
        {
            title: 'Reason',
            value: ({row}) => row.reason,
            show: ({row}) => reasonKey({stage: row.cause, reason: row.reason ?? row.cause}),
        },
        {
            title: 'Stages',
            className: 'bars',
            value: ({row}) => row.total_ns,
            show: ({row}) => stackedBar(row.stages, slowCallsInView()[0].row.total_ns),
        },
    ],
    {
        sortedBy: 'Took',
        opening: {
            name: ({row}) => `call ${row.id}`,
            isOpen: ({row}) => view.calls.includes(row.id),
            toggle: ({row}) => toggleCall(row.id),
            detail: callDetail,
        },
    });

/** @param {number} id */
function toggleCall(id) {
    const others = view.calls.filter(other => other !== id);
    changeView({calls: others.length < view.calls.length ? others : [...others, id]});
}

/** @param {SlowCall} call */
function revealCall(call) {
    changeView(viewWithCall(view, call));

    const opener = callTable.body.querySelector(`[data-name="call ${call.row.id}"]`);
    if (opener instanceof HTMLElement) {
        opener.focus({preventScroll: true});
        opener.scrollIntoView();
    }
}

/**
 * @param {SlowIo} io
 * @return {StageTimes}
 */
function ioStages({row, latency_ns}) {
    const deviceNs = row.device_ns ?? 0;
    const divided = row.queue_ns !== null || row.device_ns !== null;
    return {
        [row.op === 'flush' ? 'flush' : 'device']: deviceNs,
        [divided ? 'queue' : 'unknown']: latency_ns - deviceNs
    };
}

/** @param {SlowIo} io */
function ioLabel({row}) {
    const place = row.bytes && row.sector !== null ? ` at sector ${row.sector}` : '';
    return `${row.op}${row.bytes ? ` ${formatSize(row.bytes)}` : ''}${place}`;
}

/** @type {Table<SlowIo>} */
const ioTable = new Table([
    numberColumn('Took', io => io.latency_ns, formatDuration),
    {title: 'Device', value: ({row}) => row.device},
    {
        ...nameColumn('I/O', ioLabel),
        show: io => withOutcome(ioLabel(io), io.row.completion, io.row.error)
    },
    {title: 'Process', value: io => formatProcess(ioProcess(io))},
    {title: 'Began', value: io => io.start_ns, show: io => formatMoment(io.start_ns)},
    {
        title: 'Stages',
        className: 'bars',
        value: io => io.latency_ns,
        show: io => stackedBar(ioStages(io), slowIosInView()[0].latency_ns),
    },
], {sortedBy: 'Took'});

/**
 * The page has a sample, and the trace has the rest.
 * @param {string} unit
 */
function sampleNote(unit) {
    const {seen, unbroken, calls, ios} = data.slowest;
    const why = view.pid === null ? 'why' : `why -p ${view.pid}`;
    const sample = `the ${formatCount(unbroken)} slowest and a sample of the next`;

    return seen > calls.length + ios.length &&
           make('p', 'remark note', `Of ${plural(seen, unit)}, the page holds ${sample}. `,
                ...isNarrowed() || view.pid !== null ?
                    ['For the slowest here: ', commandFor(why, view.stretch)] :
                    []);
}

/**
 * What explains a stall may have begun just before it.
 * @param {string} unit
 */
function earlierNote(unit) {
    const {calls, ios} = data.slowest;
    const earlier = {...view, stretch: {from: WHOLE.from, to: view.stretch.from}};
    const starts = [
        ...calls.map(({row}) => ({startNs: row.time_ns, ns: row.total_ns, process: row})),
        ...ios.map(io => ({startNs: io.start_ns, ns: io.latency_ns, process: ioProcess(io)})),
    ].filter(({startNs, ns, process}) => isInView(startNs, process, earlier) &&
                 startNs + ns > timeAt(view.stretch.from))
         .map(({startNs}) => stepAt(startNs));
    const include = () => changeView({stretch: {...view.stretch, from: Math.min(...starts)}});

    return starts.length > 0 &&
           make(
               'p', 'remark note',
               `${plural(starts.length, `slow ${unit}`)} began earlier and ran into this stretch. `,
               button('more', include, 'Start the stretch there'));
}

/**
 * For a link to a call that the sample lacks.
 * @param {number} id
 */
function absentNote(id) {
    return !findCall(id) && make('p', 'warning absent', `Call ${id} is not on this page. `,
                                 command(`why --call ${id}`));
}

function showSlowest() {
    const ofCalls = data.slowest.calls.length > 0;
    const unit = ofCalls ? 'call' : 'I/O';
    const legend = make('span', 'legend');
    const [absent, notes] = [make('div'), make('div')];
    const top = heading(`Slowest ${unit}s`, ofCalls ? 'Open one to follow it down to the device.' :
                                                      'The trace has no calls to explain.');
    const table = ofCalls ? callTable : ioTable;

    top.append(legend);
    fill(byId('slowest'), top, absent, table.element, notes);
    followView(() => {
        const [calls, ios] = [slowCallsInView(), slowIosInView()];
        const whose = view.pid === null ? '' : ` of ${processNamed(view.pid)}`;

        callTable.show(calls);
        ioTable.show(ios);
        fill(legend, ...stageLegend([...calls.map(({row}) => row.stages), ...ios.map(ioStages)]));
        fill(absent, ...view.calls.map(absentNote));
        fill(notes,
             !table.rows.length &&
                 make('p', 'remark', `No ${unit}${whose} on this page began in this stretch.`),
             earlierNote(unit), sampleNote(unit));
    });
}
