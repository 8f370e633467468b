// The view is kept in the address, after "#", so that a link, Reload and Back all restore it.

/** Only what differs from the page as it first opens. */
function addressOfView() {
    const {stretch, source, activity, pid, calls} = view;
    const fields = new URLSearchParams();

    if (stretch.from > WHOLE.from)
        fields.set('from', formatOffset(timeAt(stretch.from)));
    if (stretch.to < WHOLE.to)
        fields.set('to', formatOffset(timeAt(stretch.to)));
    if (source !== FIRST_VIEW.source)
        fields.set(source?.device ? 'device' : 'plot', source?.device?.name ?? 'calls');
    if (activity)
        fields.set('op', activity);
    if (pid !== null)
        fields.set('pid', String(pid));
    calls.forEach(id => fields.append('call', String(id)));
    return `#${fields}`;
}

function writeAddress() {
    if (addressOfView() !== (location.hash || '#'))
        history.pushState(null, '', addressOfView());
}

/**
 * An address may be typed, or be meant for another page: what makes no sense here is left out.
 * @param {URLSearchParams} fields
 * @return {View}
 */
function viewOfAddress(fields) {
    const nsOf = (/** @type {string} */ name) =>
        Math.round(parseFloat(fields.get(name) ?? '') * NS_PER_S);
    const [from, to] = [stepAt(nsOf('from')), stepAt(nsOf('to') - 1) + 1];
    const stretch = {
        from: from > WHOLE.from ? from : WHOLE.from,
        to: to < WHOLE.to ? to : WHOLE.to
    };
    const pid = Number(fields.get('pid'));
    const source = sources.find(({device}) => device ? device.name === fields.get('device') :
                                                       fields.get('plot') === 'calls');
    /** @type {View} */
    const plain = {
        stretch: stretch.from < stretch.to ? stretch : WHOLE,
        source: source ?? FIRST_VIEW.source,
        activity: ACTIVITIES.find(activity => activity === fields.get('op')) ?? null,
        pid: Number.isInteger(pid) && pid > 0 ? pid : null,
        calls: [],
    };

    return fields.getAll('call').map(Number).reduce((wider, id) => {
        const call = findCall(id);
        return call ? viewWithCall(wider, call) : {...wider, calls: [...wider.calls, id]};
    }, plain);
}

function readAddress() {
    Object.assign(view, viewOfAddress(new URLSearchParams(location.hash.slice(1))));
    view.calls = view.calls.filter(id => Number.isSafeInteger(id) && id > 0);
}

/** Whoever follows a link should see what it was made to show. */
function scrollToView() {
    const opened = view.calls.length > 0 &&
        document.querySelector('#slowest [aria-expanded="true"], #slowest .absent');
    const target = opened || (location.hash.length > 1 && document.querySelector('#timeline'));

    if (target)
        target.scrollIntoView();
}

function followAddress() {
    const [visit] = performance.getEntriesByType('navigation');

    addEventListener('popstate', () => {
        readAddress();
        drawView();
    });
    // After Reload or Back, the browser returns to where the reader was.
    if (!(visit instanceof PerformanceNavigationTiming) || visit.type === 'navigate')
        scrollToView();
}
