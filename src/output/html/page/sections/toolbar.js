// The bar that says which source, process and stretch the views show, and changes them.

/** @param {number} pid */
function processNamed(pid) {
    const {calls, ios} = data.slowest;
    const known =
        [...data.owners.processes.rows, ...calls.map(({row}) => row), ...ios.map(ioProcess)];
    return formatProcess(known.find(process => process?.pid === pid) ?? {comm: null, pid});
}

function showToolbar() {
    const choice = chooser('Source', sources.map(source => [source.name, source]),
                           source => changeView({source}));
    const process = button('push chosen', () => changeView({pid: null}));
    const stretch = make('output');
    const hint = make('span', 'remark', 'Drag across a plot to narrow the views');
    const widen = () => changeView({stretch: WHOLE});
    const reset = button('push', widen, 'Widen again');

    process.title = 'Show every process again';
    fill(byId('toolbar'), choice.element, process, stretch, hint, reset);
    document.addEventListener('keydown', event => event.key === 'Escape' && widen());
    followView(() => {
        if (view.source)
            choice.show(view.source);
        fill(process, view.pid !== null && processNamed(view.pid));
        fill(stretch, formatStretch(view.stretch));
        process.hidden = view.pid === null;
        hint.hidden = isNarrowed();
        reset.hidden = !isNarrowed();
    });
}
