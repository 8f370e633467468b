// Processes and files, calls by type, and write amplification.

/**
 * Null where the page has only the total.
 * @param {Traffic[Direction]} traffic
 */
function bytesInView({bytes, steps}) {
    let inView = 0;
    if (!isNarrowed())
        return bytes;
    forEachStep(steps ?? [], (step, amount) => {
        inView += step >= view.stretch.from && step < view.stretch.to ? amount : 0;
    });
    return steps && inView;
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
        {title: 'Both', className: 'bars short', value: owner => -trafficInView(owner), show: bars},
    ]);
    const cut = count > rows.length ? `The ${rows.length} busiest of ${formatCount(count)}. ` : '';
    const mayBeInView = (/** @type {Row} */ owner) =>
        DIRECTIONS.some(direction => bytesInView(owner[direction]) !== 0);

    top.append(make('span', 'legend', key('read', 'read'), key('write', 'written')));
    fill(section, top, table.element, make('p', 'remark note', cut, remark));
    followView(() => {
        most = largest(rows.map(trafficInView));
        table.show(rows.filter(mayBeInView).sort((a, b) => trafficInView(b) - trafficInView(a)));
    });
}

function showProcesses() {
    const {processes, unowned_bytes} = data.owners;
    /** @param {ProcessRow} process */
    const show = process =>
        clipped(`${formatProcess(process)} ${process.cgroup ?? ''}`, formatProcess(process),
                process.cgroup !== '/' && make('span', 'remark', ' ', process.cgroup));
    const unowned =
        unowned_bytes ? `The trace shows no owner for ${formatSize(unowned_bytes)}.` : '';

    showOwners(byId('processes'), heading('Processes', 'Whose data reached a device.'), processes,
               [{...nameColumn('Process', formatProcess), show}], unowned);
}

function showFiles() {
    /** @param {FileRow} file */
    const name = file =>
        (file.path ?? (file.inode ? `inode ${file.inode}` : 'a file without a name')) +
        (file.deleted ? ' (deleted)' : '');

    showOwners(byId('files'), heading('Files'), data.owners.files, [nameColumn('File', name)]);
}

function showCallTypes() {
    /** @type {Table<CallType>} */
    const table = new Table([
        nameColumn('Call', type => type.call),
        numberColumn('Count', type => type.count, formatCount),
        numberColumn('Failed', type => type.failed, formatCount),
        ...latencyColumns((/** @type {CallType} */ type) => type.latency),
    ]);
    fill(byId('call-types'), heading('Calls by type', 'Over the whole trace.'),
         table.show(data.summary.calls));
}

function showAmplification() {
    const written = data.summary.amplification;
    const asked = `Writing ${formatSize(written.asked_bytes)} put ${
        formatSize(written.disk_bytes)} on the disks.`;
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
         heading('Write amplification', written.asked_bytes ? asked : 'Over the whole trace.'),
         table.show(parts.filter(([, bytes]) => bytes)));
}
