/* A probe's values by source line, with the text of the files. */
#include "base/need.h"
#include "os/folder.h"
#include "page/topics.h"

enum { MAX_FILES = 40, MAX_FILE_BYTES = 1000 * 1000 };

struct share {
    uint64_t self, total;
    uint32_t last_stack; /* plus 1: a stack adds to a total once */
};

struct line {
    const char *file;
    uint64_t number; /* 0 stands for the whole file */
    struct share share;
    const char *module; /* the name of one that was built from it */
};

struct lines {
    ARRAY(uint64_t) by_stack;
    ARRAY(struct line) all;
    struct map places; /* plus 1 */
    uint64_t whole;
};

static void hear(void *context, const struct weight *weight)
{
    struct lines *lines = context;
    need(ARRAY_EXTEND(lines->by_stack, (size_t)weight->stack + 1));
    lines->by_stack.items[weight->stack] += weight->value;
    lines->whole += weight->value;
}

static void add_share(struct lines *lines, uint32_t file, struct line line)
{
    uint64_t key = map_pair(file, (uint32_t)line.number), place = map_get(&lines->places, key);
    if (!place)
        need(ARRAY_PUSH(lines->all, (struct line){line.file, line.number, .module = line.module}) &&
             map_put(&lines->places, key, place = lines->all.count));
    struct share *share = &lines->all.items[place - 1].share;
    share->self += line.share.self;
    share->total += share->last_stack == line.share.last_stack ? 0 : line.share.total;
    share->last_stack = line.share.last_stack;
}

static void add_stacks(struct lines *lines, struct recording *recording)
{
    struct shown_stack shown = {0};
    for (uint32_t stack = 0; stack < lines->by_stack.count; stack++) {
        uint64_t value = lines->by_stack.items[stack];
        stack_show(recording, value ? stack : 0, &shown);
        ARRAY_EACH (frame, shown) {
            if (!frame->file || !frame->line)
                continue;
            uint32_t file = intern_number(&recording->strings, frame->file);
            struct line line = {recording->strings.all.items[file],
                                frame->line,
                                {frame == shown.items ? value : 0, value, stack + 1},
                                recording->methods.items[frame->method].module};
            add_share(lines, file, line);
            line.number = 0;
            add_share(lines, file, line);
        }
    }
    ARRAY_FREE(shown);
}

/* The files, the largest first; then all lines. */
static int in_order(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->number != b->number             ? COMPARE(a->number, b->number)
           : a->share.total != b->share.total ? COMPARE(b->share.total, a->share.total)
                                              : strcmp(a->file, b->file);
}

/* No later than the recording's start, nor than the module's file if that is on this machine. */
static uint64_t built_by_ns(const struct recording *recording, const char *module_name)
{
    uint64_t ns = process_start_unix_ns(recording->processes.items[0]);
    ARRAY_EACH (module, recording->modules) {
        if (!text_equal((*module)->name, module_name))
            continue;
        int file = os_file_open_plain((*module)->path);
        struct os_file_facts facts;
        if (file >= 0 && os_file_facts(file, &facts))
            ns = MIN(ns, facts.changed_ns);
        os_close(file);
        break;
    }
    return ns;
}

/* The path is the recording's word, and the page may be passed on: so nothing but source is read.
 * Returns a note on the text, or NULL. */
static const char *read_source(const char *path, uint64_t built_ns, size_t room,
                               struct buffer *text)
{
    static const char *const kinds[] = {"*.cs", "*.csx",   "*.fs",     "*.fsx",
                                        "*.vb", "*.razor", "*.cshtml", NULL};
    if (!text_matches_any(kinds, path))
        return "This is not a kind of source file that is shown.";
    int file = os_file_open_plain(path);
    struct os_file_facts facts;
    const char *note = NULL;
    if (file < 0 || !os_file_facts(file, &facts)) {
        note = "The file was not found where the program was built.";
    } else if (facts.size > MIN(room, MAX_FILE_BYTES)) {
        note = "The text is left out, for its size.";
    } else {
        uint8_t *bytes = buffer_extend(text, facts.size);
        text->size = bytes ? os_read_at(file, 0, bytes, facts.size) : 0;
        if (bytes && memchr(bytes, 0, text->size)) {
            buffer_clear(text);
            note = "The text is left out, since it is not UTF-8.";
        } else if (facts.changed_ns > built_ns) {
            note = "The file was changed after the program was built, so lines may have moved.";
        }
    }
    os_close(file);
    return note;
}

static void add_file(struct asking *asking, const struct lines *lines, const struct line *file)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct buffer *json = asking->json, text = {0};
    const char *note = read_source(file->file, built_by_ns(asking->query.recording, file->module),
                                   asking->room - MIN(asking->room, json->size), &text);
    const char *start = buffer_text(&text);
    json_next_item(json);
    buffer_add_text(json, "{\"path\":");
    json_add_string(json, file->file);
    buffer_printf(json, ",\"total\":%" PRIu64 ",\"text\":", file->share.total);
    json_add_text_or_null(json, !text.size ? NULL
                                : text_starts(start, byte_order_mark)
                                    ? start + strlen(byte_order_mark)
                                    : start);
    buffer_add_text(json, ",\"note\":");
    json_add_text_or_null(json, note);
    buffer_add_text(json, ",\"lines\":[");
    ARRAY_EACH (line, lines->all) {
        if (line->file != file->file || !line->number)
            continue;
        json_next_item(json);
        buffer_printf(json, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", line->number, line->share.self,
                      line->share.total);
    }
    buffer_add_text(json, "]}");
    buffer_free(&text);
}

bool topic_source(struct asking *asking, struct error *err)
{
    struct query *query = &asking->query;
    enum weight_kind kind;
    if (!asking_probe(asking, &kind, err) ||
        !stack_profile_possible(kind, query->recording, &query->selection, err))
        return false;
    if (kind == WEIGHT_CALLS)
        return error_set(err, "Record with --cpu.", "traced calls have no source lines");
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         stack_profile_rests_on(kind));
    struct lines lines = {0};
    EACH_ACTIVITY (activity, query)
        weights_read(kind, &activity, (struct weight_listener){hear, &lines});
    add_stacks(&lines, query->recording);
    ARRAY_SORT(lines.all, in_order);
    buffer_printf(asking->json, "\"unit\":\"%s\",\"whole\":%" PRIu64 ",\"files\":[",
                  weight_unit(kind), lines.whole);
    for (size_t i = 0; i < lines.all.count && !lines.all.items[i].number && !asking->cut; i++) {
        if (!(asking->cut = i == MAX_FILES))
            add_file(asking, &lines, &lines.all.items[i]);
    }
    buffer_add_text(asking->json, "],");
    ARRAY_FREE(lines.by_stack);
    ARRAY_FREE(lines.all);
    map_free(&lines.places);
    return true;
}
