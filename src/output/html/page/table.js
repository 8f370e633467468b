// Tables that sort by any column, and whose rows may open.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number|string|null} value What it sorts by. Null comes last.
 * @property {(row: Row) => Child} [show] Without it, the value is shown.
 * @property {string} [className] "number" sorts the largest first, and "wide" takes spare room.
 * @property {string} [hint]
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number|null} value
 * @param {(value: number) => string} format
 * @return {Column<Row>}
 */
function numberColumn(title, value, format, hint = '') {
    const show = (/** @type {Row} */ row) => {
        const number = value(row);
        return number ? format(number) :
                        make('span', 'faint', number === null ? UNKNOWN : format(0));
    };
    return {title, value, show, hint, className: 'number'};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @return {Column<Row>}
 */
function nameColumn(title, value) {
    return {title, value, show: row => clipped(value(row)), className: 'wide'};
}

/** @template Row */
class Table {
    /**
     * @param {Column<Row>[]} columns
     * @param {(row: Row) => Node} [detail] What a row shows once it is opened.
     */
    constructor(columns, detail) {
        this.columns = columns;
        this.detail = detail;
        /** @type {Row[]} */
        this.rows = [];
        /** @type {Set<Row>} */
        this.opened = new Set();
        /** @type {Map<Row, HTMLElement>} */
        this.lines = new Map();
        this.sortedBy = -1;
        this.descending = false;
        this.limit = Table.FIRST_ROWS;
        this.headers = columns.map((column, i) => {
            const header =
                make('th', column.className, button('', () => this.sort(i), column.title));
            return Object.assign(header, {scope: 'col', title: column.hint ?? ''});
        });
        this.body = make('tbody');
        this.more = button('more', () => this.showMore());

        const table =
            make('table', '', make('thead', '', make('tr', '', ...this.headers)), this.body);
        this.element = make('div', 'table', table, this.more);
    }

    static get FIRST_ROWS() {
        return 10;
    }

    /** @param {Row[]} rows */
    show(rows) {
        const sorted = this.sorted(this.rows = rows);
        const shown = sorted.filter((row, i) => i < this.limit || this.opened.has(row));

        this.lines.clear();
        fill(this.body, ...shown.flatMap(row => this.linesOf(row)));
        this.more.hidden = rows.length <= Table.FIRST_ROWS;
        fill(this.more,
             this.limit < rows.length ? `Show all ${formatCount(rows.length)}` : 'Show fewer');
        return this.element;
    }

    showMore() {
        this.limit = this.limit < this.rows.length ? Infinity : Table.FIRST_ROWS;
        this.show(this.rows);
    }

    /** @param {number} index */
    sort(index) {
        this.descending =
            index === this.sortedBy ? !this.descending : this.columns[index].className === 'number';
        this.sortedBy = index;
        this.headers.forEach(header => header.removeAttribute('aria-sort'));
        this.headers[index].setAttribute('aria-sort', this.descending ? 'descending' : 'ascending');
        this.show(this.rows);
    }

    /** @param {Row[]} rows */
    sorted(rows) {
        if (this.sortedBy < 0)
            return rows;

        const {value} = this.columns[this.sortedBy];
        const collator = new Intl.Collator('en', {numeric: true});
        return [...rows].sort((first, second) => {
            const [a, b] = [value(first), value(second)];
            if (a === null || b === null)
                return Number(a === null) - Number(b === null);

            const order = typeof a === 'number' ? a - Number(b) : collator.compare(a, String(b));
            return this.descending ? -order : order;
        });
    }

    /** @param {Row} row */
    linesOf(row) {
        const cells = this.columns.map(
            column => make('td', column.className,
                           column.show ? column.show(row) : String(column.value(row) ?? UNKNOWN)));
        const line = make('tr', '', ...cells);
        if (!this.detail)
            return [line];

        // The button is for the keyboard; its click reaches the line.
        const opener = make('button', 'opener', ...cells[0].childNodes);
        opener.setAttribute('aria-expanded', String(this.opened.has(row)));
        fill(cells[0], opener);
        line.className = 'opens';
        line.addEventListener('click', () => this.open(row, !this.opened.has(row)));
        this.lines.set(row, opener);
        if (!this.opened.has(row))
            return [line];

        const cell = Object.assign(make('td', '', this.detail(row)), {colSpan: cells.length});
        return [line, make('tr', 'detail', cell)];
    }

    /** @param {Row} row */
    open(row, opened = true) {
        if (opened)
            this.opened.add(row);
        else
            this.opened.delete(row);
        hideTooltip();
        this.show(this.rows);
        this.lines.get(row)?.focus({preventScroll: true});
    }

    /** @param {Row} row */
    reveal(row) {
        this.open(row);
        this.lines.get(row)?.scrollIntoView();
    }
}
