// What the reader has chosen to look at.

/** The device that a finding blames, or else the busiest at the top of a stack. */
function firstSource() {
    const blamed = data.summary.findings[0]?.culprit;
    const business = (/** @type {Source} */ source) => total(source.track, ACTIVITIES, WHOLE);
    const busiest = deviceSources.filter(business).sort((a, b) => business(b) - business(a));

    return busiest.find(source => blamed?.kind === 'device' && source.name === blamed.name) ??
           busiest.find(source => !disksAbove(source).some(business)) ?? sources.find(() => true);
}

/**
 * @typedef {object} View
 * @property {Stretch} stretch
 * @property {Source|undefined} source
 * @property {Activity|null} activity The only one in the heat map.
 * @property {number|null} pid The only process among the slowest.
 * @property {number[]} calls The ids of those that are open.
 */

/** @type {View} */
const FIRST_VIEW = {stretch: WHOLE, source: firstSource(), activity: null, pid: null, calls: []};

const view = {...FIRST_VIEW};

/** @type {(() => void)[]} */
const viewListeners = [];

/**
 * Draws now, and again whenever the view, the window's width or the theme changes.
 * @param {() => void} draw
 */
function followView(draw) {
    viewListeners.push(draw);
    draw();
}

function drawView() {
    redraw(() => viewListeners.forEach(draw => draw()));
}

/** @param {number} id */
function findCall(id) {
    return data.slowest.calls.find(({row}) => row.id === id);
}

/**
 * @param {number} startNs
 * @param {{pid: number|null}|null} process
 */
function isInView(startNs, process, {stretch, pid} = view) {
    return beganIn(startNs, stretch) && (pid === null || process?.pid === pid);
}

/**
 * @param {Partial<View>} change
 * @param {number[]} absent Calls that were asked for, and that the page lacks.
 */
function changeView(change, ...absent) {
    Object.assign(view, change);
    view.calls = view.calls.filter(id => {
        const row = findCall(id)?.row;
        return row && isInView(row.time_ns, row);
    }).concat(absent);
    writeAddress();
    drawView();
}

/**
 * `start`, widened as far as it takes to hold the call.
 * @param {View} start
 * @param {SlowCall} call
 * @return {View}
 */
function viewWithCall(start, {row}) {
    return {
        ...start,
        stretch: beganIn(row.time_ns, start.stretch) ? start.stretch : WHOLE,
        pid: start.pid === row.pid ? start.pid : null,
        calls: [...new Set([...start.calls, row.id])],
    };
}

function isNarrowed() {
    return !isWhole(view.stretch);
}

/**
 * What a section covers that does not follow the stretch.
 * @param {boolean} ofCalls Choosing processes narrows only the calls.
 */
function wholePageNote(ofCalls = false) {
    const {window, trace} = data.summary;
    const isCut = window.to_ns - window.from_ns < trace.duration_ns;
    const isSelected = data.selection.words || !data.selection.all_processes;
    const when = isCut ? `From ${formatStretch(WHOLE)}` :
        isSelected     ? 'From start to end' :
                         'Over the whole trace';
    const whose = data.selection.all_processes ? '' :
        ofCalls                                ? ', for the selected processes' :
                                                 ', for every process';
    return `${when}${whose}${isNarrowed() ? ', not just the chosen stretch' : ''}.`;
}

/**
 * A line that keeps saying so.
 * @param {boolean} ofCalls
 */
function wholePageRemark(ofCalls = false) {
    const element = make('span', 'scope');
    followView(() => fill(element, wholePageNote(ofCalls)));
    return element;
}
