// Where all the calls' time went, by reason and culprit, and the tail beside the typical call.

/** @param {{reason: string, stage: Stage}} cause */
function reasonKey({reason, stage}) {
    return key(`stage-${stage}`, reason);
}

/**
 * Opens the call; or, if the page lacks it, leads to the command that shows it.
 * @param {number} id
 */
function callLink(id, label = String(id)) {
    const call = findCall(id);
    const open = () => {
        if (call)
            return revealCall(call);
        changeView({}, id);
        return scrollToView();
    };
    return named(button('more', open, label), `example ${id}`);
}

/**
 * @param {Stage} stage
 * @param {number} share
 */
function shareBar(stage, share) {
    return make('span', 'portion', make('span', 'share', formatShare(share)),
                make('span', 'stacked', share > 0 && bar(`stage-${stage}`, share)));
}

function profileTable() {
    const MOST_EXAMPLES = 2;
    const {rows, total_ns, tail_ns} = data.profile;
    /**
     * @param {string} title
     * @param {(row: ProfileRow) => number} share
     * @return {Column<ProfileRow>}
     */
    const shareColumn = (title, share) => ({
        title,
        className: 'bars half',
        value: share,
        show: row => shareBar(row.stage, share(row))
    });
    /** @param {ProfileRow} row */
    const showReason = row =>
        make('span', 'name', reasonKey(row), make('span', 'remark', row.text));
    /** @param {ProfileRow} row */
    const showExamples = ({examples}) =>
        make('span', 'examples', ...examples.slice(0, MOST_EXAMPLES).map(id => callLink(id)));
    /** @type {Table<ProfileRow>} */
    const table = new Table([
        {...nameColumn('Reason', row => row.reason), show: showReason},
        {title: 'Culprit', value: row => row.culprit},
        numberColumn('Time', row => row.total_ns, formatDuration),
        shareColumn('Of all time', row => row.total_ns / Math.max(total_ns, 1)),
        shareColumn('Of the tail', row => row.tail_ns / Math.max(tail_ns, 1)),
        numberColumn('Calls', row => row.calls, formatCount),
        {title: 'Examples', value: row => row.examples[0], show: showExamples},
    ], {sortedBy: 'Time', firstRows: 6, isSalient: row => row.tail_ns > tail_ns / 10});

    return table.show(rows);
}

/** @param {NonNullable<Side['leader']>} leader */
function leaderWords({reason, share, culprit, culprit_share, several}) {
    const part =
        formatShare(culprit_share) === formatShare(share) ? '' : `${formatShare(culprit_share)} `;
    const whose = culprit ? `, ${part}${culprit}${several ? ' and its like' : ''}` : '';
    return `${formatShare(share)} ${reason}${whose}`;
}

/**
 * @param {string} label
 * @param {Side} side
 */
function contrastSide(label, {latency_ns, leader, total_ns, portions}) {
    const describe = (/** @type {Cause} */ {reason, culprit}) =>
        culprit ? `${reason}, ${culprit}` : reason;
    const bars = portions.map(portion => {
        const share = portion.ns / total_ns;
        const element = bar(`stage-${portion.stage}`, share);
        return share > 0.005 &&
               withTooltip(element, label, [[describe(portion), formatShare(share)]]);
    });

    return make('div', 'side', make('span', 'remark', label),
                make('b', '', formatDuration(latency_ns)), make('span', 'stacked', ...bars),
                make('span', 'largest', leader && leaderWords(leader)));
}

/** @param {Contrast} contrast */
function contrastItem({call, count, typical, tail}) {
    return make('li', '', make('h3', '', call, make('span', 'remark', ` × ${formatCount(count)}`)),
                contrastSide('median', typical), contrastSide('p99', tail));
}

function showProfile() {
    const FIRST_CONTRASTS = 3;
    const {calls, total_ns, rows, row_count, contrasts} = data.profile;
    const items = contrasts.map(contrastItem);
    const cut = row_count > rows.length &&
                `These are the ${rows.length} largest of ${formatCount(row_count)} lines. `;

    fill(byId('profile'),
         heading('Where the time went', `${formatDuration(total_ns)} in ${plural(calls, 'call')}. `,
                 wholePageRemark(true)),
         profileTable(), make('ul', 'contrasts', ...items),
         make('p', 'remark note', cut,
              'The tail is the calls from p99 of their kind up, and a median stands for the ',
              'faster half. ', foldButton(items.slice(FIRST_CONTRASTS), 'more kind')));
}
