// The stages of a call. page.css gives each its colour, as the class "stage-NAME".

/** @type {Record<Stage, string>} */
const STAGE_MEANINGS = {
    cpu: 'running in the kernel',
    runqueue: 'runnable, without a CPU',
    lock: 'asleep on a lock or a frozen filesystem',
    journal: 'waiting for a journal or log commit',
    memory: 'held by dirty-page throttling or reclaim',
    peer: 'waiting for another process',
    throttle: 'held by a cgroup limit, iocost or writeback throttling',
    stacking: 'inside dm or md',
    queue: 'waiting for a tag, in a plug or in the I/O scheduler',
    device: 'issued and not yet complete',
    flush: 'waiting for a cache flush',
    sleep: 'asleep for another known reason',
    unknown: 'not explained by the trace',
};

const STAGES = /** @type {Stage[]} */ (Object.keys(STAGE_MEANINGS));

/** @typedef {Partial<Record<Stage, number>>} StageTimes */

/** @param {Stage} stage */
function stageKey(stage) {
    return Object.assign(key(`stage-${stage}`, stage), {title: STAGE_MEANINGS[stage]});
}

/**
 * Those that took a noticeable part of the time, in the order of the layers.
 * @param {StageTimes} times
 * @return {[Stage, number][]}
 */
function notableStages(times) {
    const NEGLIGIBLE = 0.001;
    const whole = sum(Object.values(times));
    return STAGES.filter(stage => (times[stage] ?? 0) > whole * NEGLIGIBLE)
        .map(stage => [stage, times[stage] ?? 0]);
}

/**
 * @param {StageTimes} times
 * @param {number} fullNs The time that fills the whole width.
 */
function stackedBar(times, fullNs) {
    const whole = sum(Object.values(times));
    const parts = notableStages(times);
    const amount = (/** @type {number} */ ns) =>
        `${formatDuration(ns)} · ${formatShare(ns / whole)}`;
    const element =
        make('span', 'stacked', ...parts.map(([stage, ns]) => bar(`stage-${stage}`, ns / fullNs)));

    element.setAttribute('role', 'img');
    element.setAttribute('aria-label',
                         parts.map(([stage, ns]) => `${stage} ${amount(ns)}`).join(', '));
    return withTooltip(element, formatDuration(whole),
                       parts.map(([stage, ns]) => [stageKey(stage), amount(ns)]));
}

/** @param {StageTimes[]} shown */
function stageLegend(shown) {
    const used = new Set(shown.flatMap(times => notableStages(times).map(([stage]) => stage)));
    return STAGES.filter(stage => used.has(stage)).map(stageKey);
}
