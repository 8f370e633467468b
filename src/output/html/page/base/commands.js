// Commands that lead from the page back to the trace.

/**
 * @param {HTMLElement} code
 * @param {HTMLElement} control
 */
async function copyText(code, control) {
    const SAID_FOR_MS = 2000;

    getSelection()?.selectAllChildren(code);
    try {
        await navigator.clipboard.writeText(code.textContent ?? '');
        fill(control, 'Copied');
    } catch {
        fill(control, 'Selected');  // a page served without TLS may not use the clipboard
    }
    setTimeout(() => fill(control, 'Copy'), SAID_FOR_MS);
}

/** @param {(string|false)[]} words */
function command(...words) {
    const line =
        ['iotrail', ...words, data.summary.trace_word ?? 'TRACE'].filter(Boolean).join(' ');
    const code = make('code', 'command', line);
    const copy = button('more', () => copyText(code, copy), 'Copy');
    return make('span', 'copyable', code, named(copy, line));
}

/**
 * The view of the command line that holds what a stretch of this page does.
 * @param {string} words
 * @param {Stretch} stretch
 */
function commandFor(words, stretch) {
    const [fromNs, toNs] = [timeAt(stretch.from), timeAt(stretch.to)];
    const isOpenEnded = stretch.to === WHOLE.to && toNs === data.summary.trace.duration_ns;

    return command(words, data.selection.words, fromNs > 0 && `--from ${formatOffset(fromNs)}`,
                   !isOpenEnded && `--to ${formatOffset(toNs)}`);
}
