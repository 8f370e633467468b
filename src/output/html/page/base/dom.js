// Elements are built here and never parsed, so a name from the trace can only be text.

/** @typedef {Node|string|false|null|undefined} Child */

/** @param {Child[]} children */
function toNodes(children) {
    return children.flatMap(child =>
                                child ? [typeof child === 'string' ? visible(child) : child] : []);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function make(tag, className = '', ...children) {
    const element = document.createElement(tag);
    if (className)
        element.className = className;
    element.append(...toNodes(children));
    return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
function fill(element, ...children) {
    element.replaceChildren(...toNodes(children));
}

/** @param {string} id */
function byId(id) {
    const element = document.getElementById(id);
    if (!element)
        throw new Error(`the page has no #${id}`);
    return element;
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
function button(className, action, ...children) {
    const element = make('button', className, ...children);
    element.type = 'button';
    element.addEventListener('click', action);
    return element;
}

/**
 * @param {string} title
 * @param {Child[]} remarks
 */
function heading(title, ...remarks) {
    return make('div', 'heading', make('h2', '', title), make('p', 'remark', ...remarks));
}

/**
 * A name from the trace, which wraps. Only one of many lines is cut, and whole in a tooltip.
 * @param {string} text
 * @param {Child[]} children
 */
function wrapped(text, ...children) {
    const element = make('span', 'wrapped', ...(children.length ? children : [text]));
    element.title = visible(text);
    return element;
}

/** Whatever is marked "fits" and is too wide for its place takes its narrow form. */
function fitWidths() {
    const elements = [...document.querySelectorAll('.fits')];

    elements.forEach(element => element.classList.remove('narrow'));
    elements.filter(element => element.scrollWidth > element.clientWidth)
        .forEach(element => element.classList.add('narrow'));
}

/**
 * @param {string} className
 * @param {number} share Of its parent's width.
 */
function bar(className, share) {
    const element = make('span', `bar ${className}`);
    element.style.width = `${share * 100}%`;
    return element;
}

/**
 * @param {string} className Gives the colour.
 * @param {string} label
 */
function key(className, label) {
    return make('span', 'key', make('i', `swatch ${className}`), label);
}

/**
 * One of several: radio buttons, or a menu for many.
 * @template T
 * @param {string} label
 * @param {[string, T][]} options
 * @param {(value: T) => void} choose
 */
function chooser(label, options, choose) {
    const MAX_BUTTONS = 7;
    const menu = make('select', '', ...options.map(([name]) => make('option', '', name)));
    const radios = options.map(([, value]) => {
        const radio = Object.assign(make('input'), {type: 'radio', name: label});
        radio.addEventListener('change', () => choose(value));
        return radio;
    });
    const group = make('span', 'choices',
                       ...radios.map((radio, i) => make('label', '', radio, options[i][0])));
    const element = options.length > MAX_BUTTONS ? menu : group;

    menu.addEventListener('change', () => choose(options[menu.selectedIndex][1]));
    group.setAttribute('role', 'radiogroup');
    element.setAttribute('aria-label', label);
    return {
        element,
        /**
         * @param {T} chosen
         * @param {(value: T) => boolean} isOffered
         */
        show(chosen, isOffered = () => true) {
            group.querySelectorAll('label').forEach((option, i) => option.hidden =
                                                        options[i][1] !== chosen &&
                                                        !isOffered(options[i][1]));
            menu.selectedIndex = options.findIndex(([, value]) => value === chosen);
            radios.forEach((radio, i) => radio.checked = i === menu.selectedIndex);
        },
    };
}

/** @typedef {[Child, string]} Fact A label and its value. */

/**
 * Beside a point of the window, and inside the window.
 * @param {number} x
 * @param {number} y
 * @param {string} title
 * @param {Fact[]} facts
 */
function showTooltip(x, y, title, facts) {
    const GAP = 14;
    const tooltip = byId('tooltip');
    const {clientWidth, clientHeight} = document.documentElement;

    fill(tooltip, make('strong', '', title),
         ...facts.flatMap(([label, value]) => [make('span', '', label), make('b', '', value)]));
    tooltip.hidden = false;

    const {width, height} = tooltip.getBoundingClientRect();
    const left = x + GAP + width < clientWidth ? x + GAP : x - GAP - width;
    const top = Math.min(y + GAP, clientHeight - height - GAP);
    tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

function hideTooltip() {
    byId('tooltip').hidden = true;
}

/**
 * @param {HTMLElement} element
 * @param {string} title
 * @param {Fact[]} facts
 */
function withTooltip(element, title, facts) {
    element.addEventListener('pointermove', event => showTooltip(event.x, event.y, title, facts));
    element.addEventListener('pointerleave', hideTooltip);
    return element;
}
