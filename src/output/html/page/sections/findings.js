// The top of the page: what the trace is, what it lacks, and the findings.

function themeButton() {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const root = document.documentElement;
    const element = button('push', () => apply(root.dataset.theme !== 'dark'));

    /** @param {boolean} dark */
    function apply(dark) {
        root.dataset.theme = dark ? 'dark' : 'light';
        fill(element, dark ? 'Light theme' : 'Dark theme');
        drawView();
    }

    system.addEventListener('change', () => apply(system.matches));
    apply(system.matches);
    return Object.assign(element, {id: 'theme'});
}

function showHeader() {
    const {trace, window, zone} = data.summary;
    const lengthNs = window.to_ns - window.from_ns;
    const hasHost = trace.host && trace.host !== '(none)';  // the kernel's word for no name
    const title = `${formatDuration(lengthNs)} of I/O${hasHost ? ` on ${trace.host}` : ''}`;
    const started = clock && formatDate(window.from_ns);
    const facts = [
        started && `${started} ${zone ?? ''}`,
        lengthNs < trace.duration_ns && `part of a trace of ${formatDuration(trace.duration_ns)}`,
        data.selection.words && `selected with ${data.selection.words}`,
        trace.kernel && `Linux ${trace.kernel}`,
        `${plural(trace.events, 'event')} in ${trace.format} format`,
        `${trace.lost.total ? formatCount(trace.lost.total) : 'none'} lost`,
    ];

    document.title = visible(`iotrail: ${title}`);
    fill(byId('header'),
         make('div', '', make('h1', '', make('span', 'brand', 'iotrail'), title),
              make('p', 'remark', facts.filter(Boolean).join(' · '))),
         themeButton());
    fill(byId('footer'), ...trace.notices.map(notice => make('p', '', notice)),
         make('p', '', `Made by iotrail ${data.summary.version}.`));
}

/** @param {string} kind */
function findingKey(kind) {
    const stage = STAGES.find(name => name === kind);
    const grave = ['errors', 'medium_error', 'timeout', 'pending', 'lost'].includes(kind);
    return stage ? stageKey(stage) : key(grave ? 'bad' : 'plain', kind.replaceAll('_', ' '));
}

/**
 * @param {Finding} finding
 * @param {number} index
 * @param {Finding[]} all
 */
function findingItem(finding, index, all) {
    const firstSentenceEnd = finding.text.search(/(?<=\.) (?=[A-Z])|$/);
    const id = finding.calls.find(findCall) ?? finding.calls[0];
    const adviceIsNew = all.findIndex(other => other.advice === finding.advice) === index;

    return make('li', '', findingKey(finding.kind),
                make('div', '',
                     make('p', '', make('strong', '', finding.text.slice(0, firstSentenceEnd)),
                          finding.text.slice(firstSentenceEnd)),
                     adviceIsNew && advice(finding.advice)),
                id > 0 && Object.assign(callLink(id, 'Open the call'), {className: 'push'}));
}

function showWarnings() {
    fill(byId('warnings'),
         ...data.summary.warnings.map(
             ({text, remedy}) =>
                 make('p', 'warning', make('b', '', 'Incomplete: '), `${text}; ${remedy}.`)));
}

function showFindings() {
    const {findings} = data.summary;
    const isEmpty = !data.profile.calls && !data.slowest.ios.length;
    const none = isEmpty ? 'None: the selection holds no calls, and no I/O that could be timed.' :
                           'None: nothing stands out.';

    fill(byId('findings'), heading('Findings', findings.length ? wholePageRemark(true) : none),
         make('ol', '', ...findings.map(findingItem)));
}
