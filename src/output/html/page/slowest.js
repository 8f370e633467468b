// The slowest calls as stacked bars; or the slowest I/Os, for a trace without calls.

function slowCallsInView() {
    return data.slowest.calls.filter(({row}) => overlaps(row.time_ns, row.total_ns, view.stretch));
}

function slowIosInView() {
    return data.slowest.ios.filter(io => overlaps(io.start_ns, io.latency_ns, view.stretch));
}

/**
 * @param {string} text
 * @param {string} completion
 * @param {number|null} result
 */
function withOutcome(text, completion, result) {
    const trouble = completion === 'pending' ? 'pending' : (result ?? 0) < 0 && 'failed';
    return make('span', 'name', clipped(text), trouble && make('span', 'trouble', trouble));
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
        {title: 'Process', value: ({row}) => formatProcess(row)},
        {title: 'Began', value: ({row}) => row.time_ns, show: ({row}) => formatMoment(row.time_ns)},
        {title: 'Cause', value: ({row}) => row.cause, show: ({row}) => stageKey(row.cause)},
        {
            title: 'Stages',
            className: 'bars',
            value: ({row}) => -row.total_ns,
            show: ({row}) => stackedBar(row.stages, slowCallsInView()[0].row.total_ns),
        },
    ],
    callDetail);

/** @param {SlowCall} call */
function revealCall(call) {
    if (!slowCallsInView().includes(call))
        changeView({stretch: WHOLE});
    callTable.reveal(call);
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
    {
        title: 'Process',
        value: ({row}) => formatProcess(row.owners[0]?.pid ? row.owners[0] : row.submitter)
    },
    {title: 'Began', value: io => io.start_ns, show: io => formatMoment(io.start_ns)},
    {
        title: 'Stages',
        className: 'bars',
        value: io => -io.latency_ns,
        show: io => stackedBar(ioStages(io), slowIosInView()[0].latency_ns),
    },
]);

/**
 * The page has a sample, and the trace has the rest.
 * @param {string} unit
 */
function sampleNote(unit) {
    const {seen, unbroken, calls, ios} = data.slowest;
    const [from, to] = [view.stretch.from, view.stretch.to].map(step => timeAt(step) / NS_PER_S);
    if (seen === calls.length + ios.length)
        return [];
    return [
        `Of ${plural(seen, unit)}, the page holds the ${
            formatCount(unbroken)} slowest and a sample of the next. `,
        isNarrowed() && 'For the slowest in this stretch: ',
        isNarrowed() && command(`why --from ${from.toFixed(6)} --to ${to.toFixed(6)}`),
    ];
}

function showSlowest() {
    const ofCalls = data.slowest.calls.length > 0;
    const legend = make('span', 'legend');
    const note = make('p', 'remark note');
    const top = ofCalls ? heading('Slowest calls', 'Open one to follow it down to the device.') :
                          heading('Slowest I/Os', 'The trace has no calls to explain.');
    const table = ofCalls ? callTable : ioTable;

    top.append(legend);
    fill(byId('slowest'), top, table.element, note);
    followView(() => {
        const [calls, ios] = [slowCallsInView(), slowIosInView()];

        callTable.show(calls);
        ioTable.show(ios);
        table.element.hidden = !table.rows.length;
        fill(legend, ...stageLegend([...calls.map(({row}) => row.stages), ...ios.map(ioStages)]));
        fill(note, !table.rows.length && 'None on this page falls in this stretch. ',
             ...sampleNote(ofCalls ? 'call' : 'I/O'));
    });
}
