// Drawing replaces and hides elements. The reader who uses a keyboard must not lose their place.

/**
 * Names a control whose text does not tell it from the others in its section.
 * @template {HTMLElement} Control
 * @param {Control} control
 * @param {string} name
 */
function named(control, name) {
    control.dataset.name = name;
    return control;
}

/** @param {HTMLElement} control */
function nameOf(control) {
    return control.dataset.name ?? control.textContent;
}

/**
 * Afterwards the focus is on the same control, on its successor, or else on its section.
 * @param {() => void} draw
 */
function redraw(draw) {
    const before = document.activeElement;
    const section = before?.closest('section, nav');

    hideTooltip();
    draw();
    fitWidths();
    if (!(before instanceof HTMLElement) || !(section instanceof HTMLElement))
        return;

    const alike = [...section.querySelectorAll('button')].filter(
        control => nameOf(control) === nameOf(before));
    section.tabIndex = -1;
    [before, ...alike, section].find(element => element.getClientRects().length)
        ?.focus({preventScroll: true});
}

/**
 * A name in a table, which chooses its row.
 * @param {string} name
 * @param {boolean} isChosen
 * @param {() => void} choose
 * @param {Child} content
 */
function choiceButton(name, isChosen, choose, content) {
    const control = named(button('choice', choose, content), name);
    control.setAttribute('aria-pressed', String(isChosen));
    return control;
}

/**
 * Hides the elements until it is pressed.
 * @param {HTMLElement[]} elements
 * @param {string} noun
 */
function foldButton(elements, noun) {
    const control = button('more', () => redraw(() => fold(!elements[0].hidden)));
    const fold = (/** @type {boolean} */ folded) => {
        elements.forEach(element => element.hidden = folded);
        fill(control, folded ? `Show ${plural(elements.length, noun)}` : 'Show fewer');
    };

    fold(true);
    return elements.length > 0 && control;
}
