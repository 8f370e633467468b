// Processes and files, calls by type, and write amplification.

/**
 * Null where the page has only the total.
 * @param {Traffic[Direction]} traffic
 */
function bytesInView({bytes, steps}) {
    return isNarrowed() ? steps && sumOfSteps(steps, view.stretch) : bytes;
}

/** @param {Traffic} owner */
function trafficInView(owner) {
    return (bytesInView(owner.read) ?? 0) + (bytesInView(owner.write) ?? 0);
}

/**
 * @template {Traffic} Row
 * @param {HTMLElement} section
 * @param {HTMLElement} top
 * @param {{count: number, rows: Row[]}} list
 * @param {Column<Row>[]} columns
 */
function showOwners(section, top, {count, rows}, columns, remark = '') {
    let most = 1;
    /** @param {Row} owner */
    const bars = owner => make('span', 'stacked', ...DIRECTIONS.map(direction => {
        const bytes = bytesInView(owner[direction]) ?? 0;
        return bytes > 0 && bar(direction, bytes / most);
    }));
    /** @type {Table<Row>} */
    const table = new Table([
        ...columns,
        numberColumn('Read', owner => bytesInView(owner.read), formatSize),
        numberColumn('Written', owner => bytesInView(owner.write), formatSize),
        {title: 'Both', className: 'bars short', value: trafficInView, show: bars},
    ], {sortedBy: 'Both'});
    const cut = count > rows.length ? `The ${rows.length} busiest of ${formatCount(count)}. ` : '';
    const note = make('p', 'remark note');
    const mayBeInView = (/** @type {Row} */ owner) =>
        !isNarrowed() || DIRECTIONS.some(direction => bytesInView(owner[direction]) !== 0);

    top.append(make('span', 'legend', key('read', 'read'), key('write', 'written')));
    fill(section, top, table.element, note);
    followView(() => {
        most = largest(rows.map(trafficInView));
        table.show(rows.filter(mayBeInView));
        fill(note, cut,
             !table.rows.length && 'None of these had data reach a device in this stretch. ',
             !isNarrowed() && remark);
    });
}

/** @param {ProcessRow} process */
function processChoice(process) {
    const {pid, role, cgroup} = process;
    const more = [role, cgroup !== '/' && cgroup].filter(Boolean).join(' · ');
    const name = wrapped(`${formatProcess(process)} ${more}`, formatProcess(process),
                         more && make('span', 'faint', ` ${more}`));
    const choose = () => changeView({pid: view.pid === pid ? null : pid});
    return pid === null ? name : choiceButton(`process ${pid}`, view.pid === pid, choose, name);
}

function showProcesses() {
    const {processes, unowned_bytes} = data.owners;
    const unowned = unowned_bytes ? `Of no known process: ${formatSize(unowned_bytes)}.` : '';
    const isShown = () => !isNarrowed();
    /** @type {Column<ProcessRow>[]} */
    const columns = [
        {...nameColumn('Process', formatProcess), show: processChoice},
        {...numberColumn('Bios', process => process.bios, formatCount), isShown},
        {...numberColumn('Slowest', process => process.max_ns, formatDuration), isShown},
    ];

    showOwners(byId('processes'), heading('Processes', 'Choose one to follow it above.'), processes,
               columns, unowned);
}

function showFiles() {
    /** @param {FileRow} file */
    const name = file =>
        (file.path ?? (file.inode ? `inode ${file.inode}` : 'a file without a name')) +
        (file.container ? ` in ${file.container}` : '') + (file.deleted ? ' (deleted)' : '');

    showOwners(byId('files'), heading('Files', 'Data that reached a device.'), data.owners.files,
               [nameColumn('File', name)]);
}

function showCallTypes() {
    /** @type {Table<CallType>} */
    const table = new Table([
        nameColumn('Call', type => type.call),
        numberColumn('Count', type => type.count, formatCount),
        numberColumn('Failed', type => type.failed, formatCount),
        ...latencyColumns((/** @type {CallType} */ type) => type.latency),
    ]);
    fill(byId('call-types'), heading('Calls by type', wholePageRemark(true)),
         table.show(data.summary.calls));
}

function showAmplification() {
    const written = data.summary.amplification;
    const asked = `Calls wrote ${formatSize(written.asked_bytes)}, and the disks ${
        formatSize(written.disk_bytes)}. `;
    /** @type {[string, number][]} */
    const parts = [
        ['data', written.data_bytes],
        ['journal', written.journal_bytes],
        ['metadata', written.metadata_bytes],
        ['RAID copies', written.copy_bytes],
        ['other', written.other_bytes],
    ];
    /** @type {Table<[string, number]>} */
    const table = new Table([
        nameColumn('Content', ([name]) => name),
        numberColumn('Written', ([, bytes]) => bytes, formatSize),
        numberColumn('Share', ([, bytes]) => bytes / written.disk_bytes, formatShare),
    ]);
    fill(byId('amplification'),
         heading('Write amplification', !!written.asked_bytes && asked, wholePageRemark()),
         table.show(parts.filter(([, bytes]) => bytes)));
}
