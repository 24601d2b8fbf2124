/* The message Profile of pprof's profile.proto. Its fields may come in any order, so each function
 * and location is written as it is first met, and the strings last. */
#include "export/pprof.h"

#include "base/need.h"
#include "export/export.h"
#include "output/console.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};

enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

struct writer {
    struct exporting *exporting; /* NULL for pprof_write */
    struct recording *recording;
    struct buffer *out;
    bool has_counts;
    struct intern strings;
    struct map functions, locations;
    struct buffer message, inner, stack, text;
    struct shown_stack shown;
    double owed; /* estimated counts are rounded so that their sum stays right */
    size_t text_bytes;

    ARRAY(struct pprof_sum) sums;
    struct map owners, places; /* thread and type, to a number; that and stack, to a sum */
};

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
    buffer_add_varint(out, (uint64_t)field << 3);
    buffer_add_varint(out, number);
}

static void put_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    buffer_add_varint(out, (uint64_t)field << 3 | 2);
    buffer_add_varint(out, size);
    buffer_add(out, bytes, size);
}

/* Empties the message. */
static void put_message(struct buffer *out, unsigned field, struct buffer *message)
{
    need(!message->failed);
    put_bytes(out, field, message->bytes, message->size);
    buffer_clear(message);
}

/* Readers print names to terminals as they are, and want valid UTF-8. */
static void put_text(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
    buffer_clear(&writer->text);
    console_add_text(&writer->text, text);
    size_t known = writer->strings.all.count;
    put_number(out, field, intern_number(&writer->strings, buffer_text(&writer->text)));
    writer->text_bytes += writer->strings.all.count > known ? writer->text.size : 0;
}

/* It has no system name: pprof would take that for C++, and cut out all in <> and (). */
static uint64_t function_of(struct writer *writer, const struct shown_frame *frame)
{
    uint64_t key = map_pair(frame->method, frame->file != NULL),
             id = map_get(&writer->functions, key);
    if (id)
        return id;
    need(map_put(&writer->functions, key, id = writer->functions.count + 1));
    const struct method *method = &writer->recording->methods.items[frame->method];
    put_number(&writer->message, FUNCTION_ID, id);
    put_text(writer, &writer->message, FUNCTION_NAME, method->name);
    put_text(writer, &writer->message, FUNCTION_FILE, frame->file ? frame->file : method->module);
    put_message(writer->out, PROFILE_FUNCTION, &writer->message);
    return id;
}

/* Frames are added from the innermost. */
static void add_frame(struct writer *writer, const struct shown_frame *frame)
{
    uint32_t line = frame->file ? (uint32_t)frame->line : 0;
    uint64_t id = map_get(&writer->locations, map_pair(frame->method, line));
    if (!id) {
        need(map_put(&writer->locations, map_pair(frame->method, line),
                     id = writer->locations.count + 1));
        put_number(&writer->inner, LINE_FUNCTION, function_of(writer, frame));
        put_number(&writer->inner, LINE_NUMBER, line);
        put_number(&writer->message, LOCATION_ID, id);
        put_number(&writer->message, LOCATION_MAPPING, 1);
        put_message(&writer->message, LOCATION_LINE, &writer->inner);
        put_message(writer->out, PROFILE_LOCATION, &writer->message);
    }
    buffer_add_varint(&writer->stack, id);
}

static void add_label(struct writer *writer, const char *key, const char *text)
{
    put_text(writer, &writer->inner, LABEL_KEY, key);
    put_text(writer, &writer->inner, LABEL_TEXT, text);
    put_message(&writer->message, SAMPLE_LABEL, &writer->inner);
}

static void add_sample(struct writer *writer, const struct pprof_sum *sum)
{
    put_message(&writer->message, SAMPLE_LOCATIONS, &writer->stack);
    if (writer->has_counts)
        put_number(&writer->message, SAMPLE_VALUE, (uint64_t)(MIN(sum->count, 1e18) + 0.5));
    put_number(&writer->message, SAMPLE_VALUE, sum->value);
    if (sum->thread) {
        const struct thread *thread = &writer->recording->threads.items[sum->thread - 1];
        char number[24];
        snprintf(number, sizeof number, "%" PRIu32, sum->thread);
        add_label(writer, "thread", number);
        snprintf(number, sizeof number, "%" PRIu64, thread->process->pid);
        add_label(writer, "pid", number);
        if (*thread->name)
            add_label(writer, "thread_name", thread->name);
    }
    put_message(writer->out, PROFILE_SAMPLE, &writer->message);
}

static void add_tree(struct writer *writer, const struct stack_profile *profile)
{
    struct node_path path = {0};
    for (uint32_t i = 1; i < profile->nodes.count && export_drain(writer->exporting); i++) {
        const struct weighted_node *node = &profile->nodes.items[i];
        if (!node->self && node->count <= 0)
            continue;
        export_path(profile, i, &path);
        ARRAY_EACH (step, path)
            add_frame(writer, &(struct shown_frame){profile->nodes.items[*step].method});
        add_sample(writer, &(struct pprof_sum){.value = node->self, .count = node->count});
    }
    ARRAY_FREE(path);
}

static void hear_weight(void *context, const struct weight *weight)
{
    struct writer *writer = context;
    uint32_t type = weight->type ? method_made_up(writer->recording, weight->type) + 1 : 0;
    uint64_t owner = map_get(&writer->owners, map_pair(weight->thread, type));
    if (!owner)
        need(map_put(&writer->owners, map_pair(weight->thread, type),
                     owner = writer->owners.count + 1));
    uint64_t key = map_pair(weight->stack, (uint32_t)owner), place = map_get(&writer->places, key);
    if (!place)
        need(ARRAY_PUSH(writer->sums, (struct pprof_sum){weight->stack, weight->thread, type}) &&
             map_put(&writer->places, key, place = writer->sums.count));
    writer->sums.items[place - 1].value += weight->value;
    writer->sums.items[place - 1].count += weight->count;
}

static void add_path(struct writer *writer, const char *path)
{
    char *parts = need_copy(path);
    for (char *slash = parts; slash;) {
        slash = strrchr(parts, '/');
        add_frame(writer, &(struct shown_frame){
                              method_made_up(writer->recording, slash ? slash + 1 : parts)});
        if (slash)
            *slash = 0;
    }
    free(parts);
}

static void add_sum(struct writer *writer, struct pprof_sum sum)
{
    if (sum.type)
        add_frame(writer, &(struct shown_frame){sum.type - 1});
    if (sum.path) {
        add_path(writer, sum.path);
    } else {
        stack_show_filled(writer->recording, sum.stack, &writer->shown);
        ARRAY_EACH (frame, writer->shown)
            add_frame(writer, frame);
    }
    writer->owed = MIN(writer->owed + sum.count, 1e18);
    sum.count = (double)(uint64_t)(writer->owed + 0.5);
    writer->owed -= sum.count;
    add_sample(writer, &sum);
}

/* The tree has neither lines nor threads, so the weights were summed beside it. */
static void add_stacks(struct writer *writer)
{
    for (size_t i = 0; i < writer->sums.count && export_drain(writer->exporting); i++)
        add_sum(writer, writer->sums.items[i]);
}

static void add_type(struct writer *writer, unsigned field, struct pprof_type type)
{
    put_text(writer, &writer->message, TYPE_NAME, type.name);
    put_text(writer, &writer->message, TYPE_UNIT, type.unit);
    put_message(writer->out, field, &writer->message);
}

/* Readers show the last type unless told. */
static void begin(struct writer *writer, const struct pprof_head *head)
{
    intern_number(&writer->strings, ""); /* must be the first */
    writer->has_counts = head->counted;
    if (head->counted)
        add_type(writer, PROFILE_SAMPLE_TYPE, (struct pprof_type){head->counted, "count"});
    add_type(writer, PROFILE_SAMPLE_TYPE, head->value);
}

static void end(struct writer *writer, const struct pprof_head *head)
{
    put_number(writer->out, PROFILE_TIME, head->start_unix_ns);
    put_number(writer->out, PROFILE_DURATION, head->duration_ns);
    if (head->period.name) {
        add_type(writer, PROFILE_PERIOD_TYPE, head->period);
        put_number(writer->out, PROFILE_PERIOD, 1);
    }
    put_number(&writer->message, MAPPING_ID, 1);
    put_text(writer, &writer->message, MAPPING_FILE, head->program);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        put_number(&writer->message, field, 1);
    put_message(writer->out, PROFILE_MAPPING, &writer->message);
    struct buffer comment = {0};
    export_add_caveats(head->caveats, "; ", &comment);
    if (comment.size)
        put_text(writer, writer->out, PROFILE_COMMENT, buffer_text(&comment));
    buffer_free(&comment);
    ARRAY_EACH (text, writer->strings.all) {
        if (!writer->exporting || export_drain(writer->exporting))
            put_bytes(writer->out, PROFILE_STRING, *text, strlen(*text));
    }
}

static void free_writer(struct writer *writer)
{
    intern_free(&writer->strings);
    map_free(&writer->functions);
    map_free(&writer->locations);
    map_free(&writer->owners);
    map_free(&writer->places);
    buffer_free(&writer->message);
    buffer_free(&writer->inner);
    buffer_free(&writer->stack);
    buffer_free(&writer->text);
    ARRAY_FREE(writer->shown);
    ARRAY_FREE(writer->sums);
}

void pprof_name_values(enum weight_kind kind, const char *unit, struct pprof_head *head)
{
    static const char *const counts[WEIGHT_KINDS] = {"samples",       NULL,         "calls",
                                                     "alloc_objects", "exceptions", "contentions"};
    static const char *const values[WEIGHT_KINDS] = {"cpu",         "wall", "time",
                                                     "alloc_space", NULL,   "delay"};
    bool only_counts = text_equal(unit, "count");
    head->counted = only_counts ? NULL : counts[kind];
    head->value = (struct pprof_type){only_counts ? counts[kind] : values[kind],
                                      text_equal(unit, "ns") ? "nanoseconds" : unit};
}

size_t pprof_write(struct recording *recording, const struct pprof_head *head,
                   const struct pprof_sum *sums, size_t count, size_t enough_bytes,
                   struct buffer *out)
{
    struct writer writer = {NULL, recording, out};
    size_t taken = 0;
    begin(&writer, head);
    while (taken < count && (!taken || out->size + writer.text_bytes < enough_bytes))
        add_sum(&writer, sums[taken++]);
    end(&writer, head);
    free_writer(&writer);
    need(!out->failed);
    return taken;
}

static void describe(struct query *query, struct pprof_head *head)
{
    uint64_t from_ns = UINT64_MAX, to_ns = 0;
    EACH_SELECTED (process, &query->selection, query->recording) {
        struct time_range range = selection_range(&query->selection, query->recording, process);
        from_ns = MIN(from_ns, range.from_ns);
        to_ns = MAX(to_ns, range.to_ns);
    }
    const struct process *process = export_process(query);
    struct timeline timeline = recording_timeline(query->recording, process);
    head->start_unix_ns =
        process_start_unix_ns(process) - timeline_ns(&timeline, process->start_ticks) + from_ns;
    head->duration_ns = to_ns - MIN(from_ns, to_ns);
    head->program = process->name;
    head->caveats = &query->caveats;
}

bool export_pprof(struct exporting *exporting, struct error *err)
{
    struct writer writer = {exporting, exporting->query->recording, &exporting->out};
    struct stack_profile profile = {.listener = {hear_weight, &writer}};
    bool built = export_profile(exporting, &profile, err);
    if (built) {
        struct pprof_head head = {0};
        pprof_name_values(profile.kind, profile.unit, &head);
        describe(exporting->query, &head);
        begin(&writer, &head);
        if (profile.kind == WEIGHT_CALLS)
            add_tree(&writer, &profile);
        else
            add_stacks(&writer);
        end(&writer, &head);
    }
    stack_profile_free(&profile);
    free_writer(&writer);
    return built;
}
