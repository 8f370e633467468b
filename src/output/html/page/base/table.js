// Tables that sort by any column, and whose rows may open. Without room, a row becomes a card.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number|string|null} value What it sorts by. Null comes last.
 * @property {(row: Row) => Child} [show] Without it, the value is shown.
 * @property {string} [className] "number" and "bars" sort the largest first; "wide" takes spare
 * room.
 * @property {() => boolean} [isShown]
 */

/**
 * @template Row
 * @typedef {object} Opening
 * @property {(row: Row) => string} name Tells it from the others.
 * @property {(row: Row) => boolean} isOpen
 * @property {(row: Row) => void} toggle
 * @property {(row: Row) => Node} detail
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number|null} value
 * @param {(value: number, row: Row) => string} format
 * @return {Column<Row>}
 */
function numberColumn(title, value, format) {
    const show = (/** @type {Row} */ row) => {
        const number = value(row);
        return number ? format(number, row) :
                        make('span', 'faint', number === null ? UNKNOWN : format(0, row));
    };
    return {title, value, show, className: 'number'};
}

/**
 * One to a table: a second would be left no room.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @return {Column<Row>}
 */
function nameColumn(title, value) {
    return {title, value, show: row => wrapped(value(row)), className: 'wide'};
}

/** @template Row */
class Table {
    /**
     * @param {Column<Row>[]} columns
     * @param {object} options
     * @param {string} [options.sortedBy] A column's title.
     * @param {Opening<Row>} [options.opening]
     * @param {number} [options.firstRows] How many are shown until all are asked for.
     * @param {(row: Row) => boolean} [options.isSalient] Those that are shown besides.
     */
    constructor(columns, {sortedBy, opening, firstRows = Table.FIRST_ROWS, isSalient} = {}) {
        this.columns = columns;
        this.opening = opening;
        /** @type {Row[]} */
        this.rows = [];
        /** @type {Map<Row, Node>} Kept, so that what was unfolded in them stays so. */
        this.details = new Map();
        this.sortedBy = columns.find(({title}) => title === sortedBy);
        this.descending = true;
        this.firstRows = this.limit = firstRows;
        this.isSalient = isSalient ?? opening?.isOpen;
        this.headers = columns.map(column => {
            const header =
                make('th', column.className, button('', () => this.sort(column), column.title));
            return Object.assign(header, {scope: 'col'});
        });
        this.body = make('tbody');
        this.more = button('more', () => this.showMore());

        const table =
            make('table', '', make('thead', '', make('tr', '', ...this.headers)), this.body);
        this.element = make('div', 'table fits', table, this.more);
    }

    static get FIRST_ROWS() {
        return 10;
    }

    /** @param {Row[]} rows */
    show(rows) {
        const sorted = this.sorted(this.rows = rows);
        const shown = sorted.filter((row, i) => i < this.limit || this.isSalient?.(row));

        this.columns.forEach((column, i) => {
            this.headers[i].hidden = column.isShown?.() === false;
            if (column === this.sortedBy)
                this.headers[i].setAttribute('aria-sort',
                                             this.descending ? 'descending' : 'ascending');
            else
                this.headers[i].removeAttribute('aria-sort');
        });
        fill(this.body, ...shown.flatMap(row => this.linesOf(row)));
        this.element.hidden = !rows.length;
        this.more.hidden = rows.length <= this.firstRows;
        fill(this.more,
             this.limit < rows.length ? `Show all ${formatCount(rows.length)}` : 'Show fewer');
        return this.element;
    }

    showMore() {
        this.limit = this.limit < this.rows.length ? Infinity : this.firstRows;
        redraw(() => this.show(this.rows));
    }

    /** @param {Column<Row>} column */
    sort(column) {
        this.descending = column === this.sortedBy ? !this.descending :
                                                     /number|bars/.test(column.className ?? '');
        this.sortedBy = column;
        redraw(() => this.show(this.rows));
    }

    /** @param {Row[]} rows */
    sorted(rows) {
        if (!this.sortedBy)
            return rows;

        const {value} = this.sortedBy;
        return [...rows].sort((first, second) => {
            const [a, b] = [value(first), value(second)];
            if (a === null || b === null)
                return Number(a === null) - Number(b === null);

            const order = typeof a === 'number' ? a - Number(b) : COLLATOR.compare(a, String(b));
            return this.descending ? -order : order;
        });
    }

    /** @param {Row} row */
    linesOf(row) {
        const {opening} = this;
        const cells = this.columns.filter(column => column.isShown?.() !== false).map(column => {
            const content = column.show ? column.show(row) : String(column.value(row) ?? UNKNOWN);
            const cell = make('td', column.className, content);
            cell.dataset.title = column.title;
            return cell;
        });
        const line = make('tr', '', ...cells);
        if (!opening)
            return [line];

        // The button is for the keyboard; its click reaches the line.
        const opener = named(make('button', 'opener', ...cells[0].childNodes), opening.name(row));
        opener.setAttribute('aria-expanded', String(opening.isOpen(row)));
        fill(cells[0], opener);
        line.className = 'opens';
        line.addEventListener('click', () => opening.toggle(row));
        if (!opening.isOpen(row))
            return [line];

        const detail = this.details.get(row) ?? opening.detail(row);
        const cell = Object.assign(make('td', '', detail), {colSpan: cells.length});
        this.details.set(row, detail);
        return [line, make('tr', 'detail', cell)];
    }
}

const COLLATOR = new Intl.Collator('en', {numeric: true});
