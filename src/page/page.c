#include "base/need.h"
#include "page/topics.h"
#include "report/report.h"
#include "views/ask.h"

enum { DEFAULT_ROWS = 10 * 1000 };

static const struct flag common_flags[] = {{"--limit", "N"}, {"--baseline"}, {0}};
static const struct flag topic_flags[] = {{"--probe", "NAME"}, {0}};

static const struct own_question {
    const char *name;
    bool (*answer)(struct asking *asking, struct error *err);
} topics[] = {
    {"about", topic_about},
    {"timeline", topic_timeline},
    {"flame", topic_flame},
    {"source", topic_source},
};

void json_next_item(struct buffer *json)
{
    if (json->size && json->bytes[json->size - 1] != '[')
        buffer_add_byte(json, ',');
}

void json_add_item(struct buffer *json, uint64_t number)
{
    json_next_item(json);
    buffer_printf(json, "%" PRIu64, number);
}

void json_add_text_or_null(struct buffer *json, const char *text)
{
    if (text)
        json_add_string(json, text);
    else
        buffer_add_text(json, "null");
}

bool asking_probe(const struct asking *asking, enum weight_kind *kind, struct error *err)
{
    size_t choice = WEIGHT_CPU;
    bool known = flags_choice(asking->query.arguments, "--probe", weight_names, &choice, err);
    *kind = (enum weight_kind)choice;
    return known;
}

static void begin_rows(UNUSED struct table *table)
{
}

static void add_row(struct table *table, const struct cell *cells)
{
    struct asking *asking = table->state;
    json_format.row(table, cells);
    buffer_add(asking->json, table->out.bytes, table->out.size);
    buffer_clear(&table->out);
    if (asking->json->size > asking->room)
        table->limit = table->rows + 1;
}

static void keep_heading(struct table *table, const char *text)
{
    struct asking *asking = table->state;
    if (!asking->heading.size)
        buffer_add_text(&asking->heading, text);
}

bool asking_add_rows(struct asking *asking, const struct view *view, uint64_t limit,
                     struct error *err)
{
    static const struct table_format format = {"page", false, begin_rows, add_row, keep_heading};
    struct table table = {&format, .limit = limit, .state = asking};
    buffer_add_byte(asking->json, '[');
    bool answered = query_answer(&asking->query, view, &table, err);
    buffer_add_byte(asking->json, ']');
    asking->cut |= table.cut || table.all_rows > table.rows;
    buffer_free(&table.out);
    return answered;
}

static bool add_view(struct asking *asking, const struct view *view, struct error *err)
{
    uint64_t limit = asking->source->served ? DEFAULT_ROWS : 0;
    buffer_add_text(asking->json, "\"rows\":");
    bool answered = flags_number(asking->query.arguments, "--limit", &limit, err) &&
                    asking_add_rows(asking, view, limit, err);
    if (asking->heading.size) {
        buffer_add_text(asking->json, ",\"heading\":");
        json_add_string(asking->json, buffer_text(&asking->heading));
    }
    buffer_add_byte(asking->json, ',');
    return answered;
}

static bool choose_recording(struct asking *asking, struct error *err)
{
    const struct page_source *source = asking->source;
    bool of_baseline = flags_find(asking->query.arguments, "--baseline");
    asking->query.recording = of_baseline ? source->baseline : source->recording;
    return asking->query.recording ||
           error_usage(err, "Start again with --baseline OLD.", "no baseline was named");
}

static bool answer(struct asking *asking, const char *const *words, size_t count,
                   struct arguments *arguments, struct error *err)
{
    const char *name = count ? words[0] : "";
    const struct view *view = text_equal(name, "report") ? &findings_view : view_find(name);
    const struct own_question *topic = NULL;
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        topic = text_equal(topics[i].name, name) ? &topics[i] : topic;
    if (!view && !topic)
        return error_usage(err, "`clrsight --help` lists the views.", "unknown question '%s'",
                           name);
    const struct flag *tables[] = {common_flags, selection_flags, view ? view->flags : topic_flags,
                                   NULL};
    return flags_parse(tables, (char *const *)words + 1, count - 1, false, arguments, err) &&
           (!arguments->operands.count || error_usage(err, "Leave it out.", "'%s' is not a flag",
                                                      arguments->operands.items[0])) &&
           choose_recording(asking, err) && query_select(&asking->query, err) &&
           (view ? add_view(asking, view, err) : topic->answer(asking, err));
}

void page_add_error(struct buffer *json, const struct error *err)
{
    buffer_add_text(json, "{\"error\":");
    json_add_string(json, err->message);
    buffer_add_text(json, ",\"hint\":");
    json_add_string(json, err->hint);
    buffer_add_byte(json, '}');
}

struct page_answer page_ask(const struct page_source *source, const char *const *words,
                            size_t count, size_t room)
{
    struct page_answer out = {0};
    struct arguments arguments = {0};
    struct asking asking = {source, {NULL, &arguments, SELECT_ALL}, room, &out.json};
    struct error err = {0};
    buffer_add_byte(&out.json, '{');
    if (answer(&asking, words, count, &arguments, &err)) {
        const struct caveats *caveats = &asking.query.caveats;
        buffer_printf(&out.json, "\"cut\":%s,\"complete\":%s,\"warnings\":[",
                      json_bool(out.cut = asking.cut), json_bool(!caveats->partial));
        for (size_t i = 0; i < caveats->warnings.count; i++) {
            json_next_item(&out.json);
            json_add_string(&out.json, caveats->warnings.items[i]);
        }
        buffer_add_text(&out.json, "]}");
    } else {
        out.failed = true;
        buffer_clear(&out.json);
        if (source->baseline && asking.query.recording == source->baseline)
            error_prefix(&err, "the baseline");
        page_add_error(&out.json, &err);
    }
    need(!out.json.failed);
    buffer_free(&asking.heading);
    caveats_free(&asking.query.caveats);
    flags_free(&arguments);
    return out;
}
