/* A table is streamed, unless a join keeps coming back to it. Then it is looked up by a key, if it
 * has one that serves; failing that, the columns and rows that the join needs are copied. */
#include "sql/module.h"

#include "base/need.h"
#include "base/text.h"

#include <math.h>

/* A copy costs as much as several scans. */
enum { SCANS_BEFORE_COPY = 3 };

/* One use of a table in a statement. It outlasts cursors, which a subquery opens for every row. */
struct plan {
    struct scan scan;
    ARRAY(struct comparison) comparisons; /* with values that are known only as it runs */
    const struct sql_column *key_column;  /* or NULL: that of the first comparison */
    struct intern literals;
    unsigned scans;
    int64_t lowest_key; /* that the batch can answer for */
    struct copy copy;
};

struct virtual_table {
    sqlite3_vtab base;
    struct binding *binding;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct plan *plan;
    size_t row, end; /* in the batch */
    bool at_end;
};

static const struct sign {
    const char *text;
    unsigned char code;
    bool if_less, if_equal, if_greater;
} signs[] = {
    {"=", SQLITE_INDEX_CONSTRAINT_EQ, false, true, false},
    {">", SQLITE_INDEX_CONSTRAINT_GT, false, false, true},
    {">=", SQLITE_INDEX_CONSTRAINT_GE, false, true, true},
    {"<", SQLITE_INDEX_CONSTRAINT_LT, true, false, false},
    {"<=", SQLITE_INDEX_CONSTRAINT_LE, true, true, false},
};

void sql_add_columns(const struct sql_table *table, struct buffer *out)
{
    for (const struct sql_column *column = table->columns; column->name; column++)
        buffer_printf(out, "%s\"%s\" %s", column == table->columns ? "(" : ", ", column->name,
                      column->type);
    buffer_add_text(out, ")");
}

bool binding_open(struct binding *binding)
{
    if (!binding->opened)
        binding->table->open(binding->table, binding->source, &binding->rows, &binding->error);
    binding->opened = true;
    return !*binding->error.message;
}

void binding_drop_plans(struct binding *binding)
{
    ARRAY_EACH (item, binding->plans) {
        struct plan *plan = *item;
        scan_free(&plan->scan);
        copy_free(&plan->copy);
        intern_free(&plan->literals);
        ARRAY_FREE(plan->comparisons);
        free(plan);
    }
    ARRAY_FREE(binding->plans);
}

static int connect_table(sqlite3 *database, void *binding, UNUSED int count,
                         UNUSED const char *const *words, sqlite3_vtab **out, UNUSED char **message)
{
    struct buffer text = {0};
    buffer_add_text(&text, "CREATE TABLE x ");
    sql_add_columns(((struct binding *)binding)->table, &text);
    int code = sqlite3_declare_vtab(database, buffer_text(&text));
    buffer_free(&text);
    if (code != SQLITE_OK)
        return code;
    struct virtual_table *table = need_zeroed(1, sizeof *table);
    table->binding = binding;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static bool is_usable(sqlite3_index_info *info, int i, const struct sign *sign)
{
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
    return constraint->usable && constraint->iColumn >= 0 && constraint->op == sign->code &&
           !info->aConstraintUsage[i].argvIndex &&
           !sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY");
}

static void compare_later(struct plan *plan, sqlite3_index_info *info, int i,
                          const struct sign *sign)
{
    need(ARRAY_PUSH(plan->comparisons,
                    (struct comparison){(size_t)info->aConstraint[i].iColumn, sign->text}));
    info->aConstraintUsage[i].argvIndex = (int)plan->comparisons.count;
}

static void compare_now(struct plan *plan, size_t column, const struct sign *sign,
                        sqlite3_value *literal)
{
    struct filter filter = {column, sign->if_less, sign->if_equal, sign->if_greater,
                            !*plan->scan.table->columns[column].type};
    if (sqlite3_value_type(literal) == SQLITE_INTEGER)
        filter.value = datum_integer((uint64_t)sqlite3_value_int64(literal));
    else if (sqlite3_value_type(literal) == SQLITE_TEXT)
        filter.value =
            datum_name(intern_keep(&plan->literals, (const char *)sqlite3_value_text(literal)));
    need(ARRAY_PUSH(plan->scan.filters, filter));
}

static void take_constraints(struct plan *plan, sqlite3_index_info *info)
{
    const struct sql_table *table = plan->scan.table;
    for (int i = 0; i < info->nConstraint && !plan->key_column; i++) {
        if (is_usable(info, i, signs) && table->columns[info->aConstraint[i].iColumn].is_key) {
            plan->key_column = &table->columns[info->aConstraint[i].iColumn];
            compare_later(plan, info, i, signs);
        }
    }
    for (const struct sign *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        for (int i = 0; i < info->nConstraint; i++) {
            sqlite3_value *literal;
            /* One scan serves all the values of an IN. */
            if (!is_usable(info, i, sign) || sqlite3_vtab_in(info, i, -1))
                continue;
            if (sqlite3_vtab_rhs_value(info, i, &literal) == SQLITE_OK)
                compare_now(plan, (size_t)info->aConstraint[i].iColumn, sign, literal);
            else if (plan->comparisons.count < MAX_COMPARISONS)
                compare_later(plan, info, i, sign);
        }
    }
}

/* SQLite cannot be told what a copy costs. So all scans are priced alike, and a look-up by the size
 * of its table: then the largest table of a join is the one that is streamed. */
static void estimate(const struct plan *plan, uint64_t rows, sqlite3_index_info *info)
{
    double lookup = 100 * sqrt((double)rows + 1) / (plan->scan.filters.count ? 4 : 1);
    if (plan->key_column) {
        info->estimatedCost = plan->scan.table->step ? 2 : lookup / 10;
        info->estimatedRows = 2;
    } else if (plan->comparisons.count) {
        bool is_equality = text_equal(plan->comparisons.items[0].sign, "=");
        info->estimatedCost = MIN(is_equality ? lookup : lookup * 4, 5e6);
        info->estimatedRows = is_equality ? 10 : 1000;
    } else {
        info->estimatedCost = 1e7;
        info->estimatedRows = plan->scan.filters.count ? 500000 : 1000000;
    }
}

static int best_index(sqlite3_vtab *table, sqlite3_index_info *info)
{
    struct binding *binding = ((struct virtual_table *)table)->binding;
    binding->wanted = true;
    if (!binding_open(binding))
        return SQLITE_ERROR;
    struct plan *plan = need_zeroed(1, sizeof *plan);
    plan->scan = (struct scan){binding->table, binding->source, (uint32_t)info->colUsed};
    take_constraints(plan, info);
    estimate(plan, binding->rows, info);
    info->idxNum = (int)binding->plans.count;
    need(ARRAY_PUSH(binding->plans, plan));
    return SQLITE_OK;
}

static int open_cursor(UNUSED sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    *out = need_zeroed(1, sizeof(struct cursor));
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
    free(cursor);
    return SQLITE_OK;
}

static int fail_to_copy(struct cursor *cursor)
{
    sqlite3_free(cursor->base.pVtab->zErrMsg);
    cursor->base.pVtab->zErrMsg =
        sqlite3_mprintf("cannot index `%s` in a temporary file: %s", cursor->plan->scan.table->name,
                        sqlite3_errmsg(cursor->plan->copy.database));
    return SQLITE_FULL;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    struct plan *plan = cursor->plan;
    if (plan->copy.lookup) {
        int code = sqlite3_step(plan->copy.lookup);
        cursor->at_end = code != SQLITE_ROW;
        return code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : fail_to_copy(cursor);
    }
    if (++cursor->row < cursor->end)
        return SQLITE_OK;
    cursor->at_end = (plan->key_column && plan->scan.table->produce) || !scan_fill(&plan->scan);
    cursor->row = 0;
    cursor->end = plan->scan.rows;
    return SQLITE_OK;
}

static int64_t key_at(const struct plan *plan, size_t row)
{
    return scan_cell(&plan->scan, row, plan->comparisons.items[0].column).integer;
}

/* Keys that ascend, as those of another table's rows often do, are found in one pass. */
static void seek(struct cursor *cursor, int64_t key)
{
    struct plan *plan = cursor->plan;
    struct scan *scan = &plan->scan;
    while (!scan->finished && (!scan->rows || key_at(plan, scan->rows - 1) < key)) {
        plan->lowest_key = scan->key = key;
        scan_fill(scan);
    }
    size_t low = 0, high = scan->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_at(plan, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    for (cursor->row = cursor->end = low; cursor->end < scan->rows; cursor->end++) {
        if (key_at(plan, cursor->end) != key)
            break;
    }
    cursor->at_end = cursor->row == cursor->end;
}

static int look_up_in_copy(struct cursor *cursor, int count, sqlite3_value **values)
{
    struct plan *plan = cursor->plan;
    if (!copy_look_up(&plan->copy, &plan->scan, plan->comparisons.items, (size_t)count, values))
        return fail_to_copy(cursor);
    return next_row(&cursor->base);
}

static int start_rows(sqlite3_vtab_cursor *base, int number, UNUSED const char *text, int count,
                      sqlite3_value **values)
{
    struct cursor *cursor = (struct cursor *)base;
    struct plan *plan = ((struct virtual_table *)base->pVtab)->binding->plans.items[number];
    struct scan *scan = &plan->scan;
    *cursor = (struct cursor){*base, plan, .at_end = true};
    /* This also makes a number of text such as '1e2', as the comparison will. */
    if (plan->key_column && sqlite3_value_numeric_type(values[0]) == SQLITE_NULL)
        return SQLITE_OK;
    int64_t key = plan->key_column ? sqlite3_value_int64(values[0]) : 0;
    bool is_direct = plan->key_column && scan->table->step;
    bool seeks = plan->key_column && !is_direct;
    if (plan->copy.database)
        return look_up_in_copy(cursor, count, values);
    if (!seeks || !plan->scans || key < plan->lowest_key) {
        if (!is_direct && ++plan->scans > SCANS_BEFORE_COPY)
            return look_up_in_copy(cursor, count, values);
        scan_rewind(scan);
        scan->key_column = plan->key_column;
        scan->key = key;
    }
    if (!seeks)
        return next_row(base);
    seek(cursor, key);
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return ((struct cursor *)cursor)->at_end;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *out, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    const struct plan *plan = cursor->plan;
    if (plan->copy.lookup) {
        if (plan->scan.places[column])
            sqlite3_result_value(
                out, sqlite3_column_value(plan->copy.lookup, plan->scan.places[column]));
        return SQLITE_OK;
    }
    struct datum cell = scan_cell(&plan->scan, cursor->row, (size_t)column);
    if (cell.kind == DATUM_INTEGER)
        sqlite3_result_int64(out, cell.integer);
    else if (cell.kind == DATUM_REAL)
        sqlite3_result_double(out, cell.real);
    else if (cell.kind != DATUM_NULL)
        sqlite3_result_text(out, cell.text, -1,
                            // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant
                            cell.kind == DATUM_NAME ? SQLITE_STATIC : SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int read_identity(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const struct cursor *cursor = (struct cursor *)base;
    const struct plan *plan = cursor->plan;
    *out = plan->copy.lookup ? sqlite3_column_int64(plan->copy.lookup, 0)
                             : scan_identity(&plan->scan, cursor->row);
    return SQLITE_OK;
}

/* Without xCreate, each is a table by its module's name. */
const sqlite3_module sql_module = {
    .xConnect = connect_table,
    .xBestIndex = best_index,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_rows,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = read_column,
    .xRowid = read_identity,
};
