#include "base/need.h"
#include "base/unicode.h"
#include "base/units.h"
#include "model/values/condition.h"

#include <stdio.h>

enum { MAX_NESTING = 100, SHOWN_BYTES = 60 };

#define GRAMMAR "Write, for example: order.Total > 100 && (code == \"A\" || result != null)"

struct parser {
    struct condition *condition;
    const char *next;
    struct error *err;
    bool failed;
    int nesting;
};

bool condition_complain(const struct condition *condition, size_t start, size_t end,
                        struct error *err, const char *remedy, const char *format, ...)
{
    struct buffer message = {0}, marks = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    const char *source = condition->source, *first = source + start - MIN(start, SHOWN_BYTES);
    for (int left = 3; left && first > source && (*first & 0xc0) == 0x80; left--)
        first--;
    size_t column = 1;
    for (const char *at = source; at < source + MIN(end, start + SHOWN_BYTES) && *at;) {
        bool shown = at >= first, before = at < source + start;
        column += before;
        for (unsigned width = unicode_width(utf8_next(&at)); shown && width; width--)
            buffer_add_byte(&marks, before ? ' ' : '^');
    }
    buffer_add_text(&marks, strchr(buffer_text(&marks), '^') ? "" : "^"); /* it has no width */
    error_usage(err, remedy, "--where, column %zu: %s", column, buffer_text(&message));
    snprintf(err->quoted, sizeof err->quoted, "%s", first);
    snprintf(err->marks, sizeof err->marks, "%s", buffer_text(&marks));
    for (char *blank = err->quoted; (blank = strpbrk(blank, "\t\r\n"));)
        *blank = ' ';
    buffer_free(&message);
    buffer_free(&marks);
    return false;
}

static size_t offset(const struct parser *p)
{
    return (size_t)(p->next - p->condition->source);
}

static uint32_t fail(struct parser *p, size_t start, size_t end, const char *what,
                     const char *remedy)
{
    if (!p->failed)
        condition_complain(p->condition, start, end, p->err, remedy, "%s", what);
    p->failed = true;
    return 0;
}

static uint32_t fail_here(struct parser *p, const char *what, const char *remedy)
{
    return fail(p, offset(p), offset(p) + (*p->next != 0), what, remedy);
}

static uint32_t add(struct parser *p, struct term term)
{
    const struct term *terms = p->condition->terms.items;
    if (term.kind >= TERM_FIELD && !p->failed)
        term.height = 1 + MAX(terms[term.left].height, term.right ? terms[term.right].height : 0);
    if (term.height > 10 * MAX_NESTING)
        fail_here(p, "it is too long", "Use fewer terms.");
    need(ARRAY_PUSH(p->condition->terms, term));
    return (uint32_t)p->condition->terms.count - 1;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c & 0x80;
}

static bool accept(struct parser *p, const char *token)
{
    p->next += strspn(p->next, " \t\r\n");
    size_t length = strlen(token);
    if (p->failed || !text_starts(p->next, token) ||
        (is_letter(*token) && (is_letter(p->next[length]) || is_digit(p->next[length]))))
        return false;
    p->next += length;
    return true;
}

static struct term read_word(struct parser *p, enum term_kind kind)
{
    struct term term = {kind, .start = offset(p)};
    const char *start = p->next;
    while (is_letter(*p->next) || is_digit(*p->next) || (kind == TERM_NUMBER && *p->next == '.') ||
           (kind == TERM_NUMBER && *p->next && strchr("+-", *p->next) &&
            (p->next == start || (p->next[-1] | 0x20) == 'e')))
        p->next++;
    term.end = offset(p);
    need((term.text = strndup(start, (size_t)(p->next - start))));
    return term;
}

static uint32_t parse_number(struct parser *p)
{
    struct term term = read_word(p, TERM_NUMBER);
    char *end;
    uint64_t ns;
    term.number = strtold(term.text, &end);
    if (*end && units_parse_duration(term.text, &ns))
        term.number = (long double)ns;
    else if (*end)
        fail(p, term.start, term.end, "this is not a number",
             "Write 12, -0.5 or 0xff; a duration as 5ms; a text in quotes.");
    return add(p, term);
}

static uint32_t parse_text(struct parser *p)
{
    static const char escapes[] = "nrt", meanings[] = "\n\r\t";
    struct buffer text = {0};
    size_t start = offset(p);
    char quote = *p->next++;
    for (; *p->next && *p->next != quote; p->next++) {
        bool escaped = *p->next == '\\' && p->next[1];
        p->next += escaped;
        const char *escape = escaped ? strchr(escapes, *p->next) : NULL;
        buffer_add_byte(&text, (uint8_t)(escape ? meanings[escape - escapes] : *p->next));
    }
    if (*p->next)
        p->next++;
    else
        fail(p, start, start + 1, "this quote is not closed", "End the text with the same quote.");
    struct term term = {TERM_TEXT, .text = need_copy(buffer_text(&text)), start, offset(p)};
    buffer_free(&text);
    return add(p, term);
}

static uint32_t parse_or(struct parser *p);

static uint32_t parse_closed(struct parser *p, const char *end, const char *complaint)
{
    uint32_t inner = parse_or(p);
    return accept(p, end) ? inner : fail_here(p, complaint, GRAMMAR);
}

static uint32_t parse_path(struct parser *p)
{
    uint32_t path = add(p, read_word(p, TERM_NAME));
    for (;;) {
        size_t start = offset(p);
        if (accept(p, "[")) {
            uint32_t index = parse_closed(p, "]", "a `]` is missing");
            path = add(p, (struct term){TERM_INDEX, path, index, .start = start, offset(p)});
        } else if (!accept(p, ".") && !accept(p, "?.")) {
            return accept(p, "(") ? fail(p, offset(p) - 1, offset(p), "methods cannot be called",
                                         "Compare fields; for texts there is: name contains \"x\"")
                                  : path;
        } else if (is_letter(*p->next)) {
            struct term field = read_word(p, TERM_FIELD);
            field.left = path;
            path = add(p, field);
        } else {
            return fail_here(p, "a field's name is missing", GRAMMAR);
        }
    }
}

static uint32_t parse_operand(struct parser *p)
{
    if (accept(p, "("))
        return parse_closed(p, ")", "a `)` is missing");
    if (accept(p, "!")) {
        uint32_t operand = ++p->nesting > MAX_NESTING
                               ? fail_here(p, "it is nested too deeply", GRAMMAR)
                               : parse_operand(p);
        p->nesting--;
        return add(p, (struct term){TERM_NOT, operand});
    }
    if (accept(p, "null"))
        return add(p, (struct term){TERM_NULL});
    bool truth = accept(p, "true");
    if (truth || accept(p, "false"))
        return add(p, (struct term){TERM_TRUTH, .number = truth});
    if (p->failed)
        return 0;
    if (*p->next == '"' || *p->next == '\'')
        return parse_text(p);
    if (is_digit(*p->next) || (*p->next == '-' && is_digit(p->next[1])))
        return parse_number(p);
    return is_letter(*p->next) ? parse_path(p) : fail_here(p, "a value is missing here", GRAMMAR);
}

static uint32_t parse_comparison(struct parser *p)
{
    static const struct {
        const char *token;
        unsigned orders;
    } operators[] = {{"==", ORDER_EQUAL},
                     {"!=", ORDER_LESS | ORDER_GREATER},
                     {"<=", ORDER_LESS | ORDER_EQUAL},
                     {">=", ORDER_GREATER | ORDER_EQUAL},
                     {"<", ORDER_LESS},
                     {">", ORDER_GREATER},
                     {"contains", 0}};
    uint32_t left = parse_operand(p);
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!accept(p, operators[i].token))
            continue;
        uint32_t right = parse_operand(p);
        return add(p, (struct term){operators[i].orders ? TERM_COMPARISON : TERM_CONTAINS, left,
                                    right, operators[i].orders});
    }
    return *p->next == '=' ? fail_here(p, "`=` compares nothing", "Write `==`.") : left;
}

static uint32_t parse_chain(struct parser *p, const char *token, enum term_kind kind,
                            uint32_t (*parse_link)(struct parser *))
{
    uint32_t left = parse_link(p);
    while (accept(p, token)) {
        uint32_t right = parse_link(p);
        left = add(p, (struct term){kind, left, right});
    }
    return left;
}

static uint32_t parse_and(struct parser *p)
{
    return parse_chain(p, "&&", TERM_AND, parse_comparison);
}

static uint32_t parse_or(struct parser *p)
{
    uint32_t whole = ++p->nesting > MAX_NESTING ? fail_here(p, "it is nested too deeply", GRAMMAR)
                                                : parse_chain(p, "||", TERM_OR, parse_and);
    p->nesting--;
    return whole;
}

bool condition_parse(struct condition *condition, const char *source, struct error *err)
{
    *condition = (struct condition){source};
    struct parser p = {condition, source, err};
    parse_or(&p);
    if (*p.next)
        fail_here(&p, "an operator is missing here",
                  "The operators are == != < <= > >= contains && || and !");
    return !p.failed;
}

void condition_free(struct condition *condition)
{
    ARRAY_EACH (term, condition->terms)
        free(term->text);
    ARRAY_FREE(condition->terms);
    buffer_free(&condition->texts[0]);
    buffer_free(&condition->texts[1]);
}
