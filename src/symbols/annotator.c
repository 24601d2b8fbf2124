#include "symbols/annotator.h"

#include "base/intern.h"
#include "base/need.h"
#include "base/text.h"
#include "symbols/search.h"

/* What one process can make us read, inflate and keep. */
enum { BUDGET_BYTES = 512 << 20 };

/* A module or a library. */
struct image {
    char *path, *id;
    bool searched;
    struct pdb pdb;
    struct symbol_table symbols;
};

struct annotated_process {
    bool ended;
    struct os_target target;
    struct files files;
    struct buffer folder; /* of its executable, with the last slash */
    ARRAY(struct image) images;
    struct intern image_keys; /* numbered as `images`: a file that is loaded again is read once */
    struct map modules, libraries; /* their numbers -> an index of `images`, plus 1 */
    struct map methods;            /* function -> its module's number and its row */
};

static void end_process(struct annotated_process *process)
{
    if (process->files.target)
        os_target_close(&process->target);
    ARRAY_EACH (image, process->images) {
        free(image->path);
        free(image->id);
        pdb_free(&image->pdb);
        symbol_table_free(&image->symbols);
    }
    ARRAY_FREE(process->images);
    intern_free(&process->image_keys);
    map_free(&process->modules);
    map_free(&process->libraries);
    map_free(&process->methods);
    buffer_free(&process->folder);
    *process = (struct annotated_process){.ended = true};
}

/* Its root is held from the start, in case it ends soon. One that we launched and that has gone
 * already is taken to have had our files. */
static void enter_root(struct annotated_process *process, const struct process_record *record)
{
    struct error ignored;
    if (os_target_open(&process->target, (uint32_t)record->pid, &ignored)) {
        process->files.target = &process->target;
        return;
    }
    os_target_close(&process->target);
    process->ended = record->attached;
}

/* Only the first PROCESS record counts: the tool wrote that one, and the process could forge more.
 */
static struct annotated_process *process_of(struct annotator *annotator, uint64_t key,
                                            const struct record *record)
{
    uint64_t known = map_get(&annotator->process_by_key, key);
    if (known)
        return annotator->processes.items[known - 1];
    bool live = annotator->files == FILES_OF_PROCESS;
    if (live && record->kind != RECORD_PROCESS)
        return NULL;
    struct annotated_process *process = need_zeroed(1, sizeof *process);
    process->files.budget_bytes = BUDGET_BYTES;
    const char *executable = record->kind == RECORD_PROCESS && record->process.executable
                                 ? record->process.executable
                                 : "";
    buffer_add(&process->folder, executable, (size_t)(text_file_name(executable) - executable));
    if (live)
        enter_root(process, &record->process);
    need(ARRAY_PUSH(annotator->processes, process));
    need(map_put(&annotator->process_by_key, key, annotator->processes.count));
    return process;
}

static void add_image(struct annotated_process *process, struct map *numbers, uint64_t number,
                      const char *path, const char *id)
{
    if (!path || !id || !*id) {
        map_remove(numbers, number);
        return;
    }
    struct buffer key = {0};
    buffer_printf(&key, "%d %zu %s%s", numbers == &process->modules, strlen(id), id, path);
    need(!key.failed);
    size_t index = intern_number(&process->image_keys, buffer_text(&key));
    buffer_free(&key);
    if (index == process->images.count)
        need(ARRAY_PUSH(process->images, (struct image){need_copy(path), need_copy(id)}));
    need(map_put(numbers, number, index + 1));
}

/* One that is bundled in the executable has no path, and its PDB lies beside that. */
static void add_module(struct annotated_process *process, const struct module_record *module)
{
    struct buffer path = {0};
    if (module->path && *module->path)
        buffer_add_text(&path, module->path);
    else if (module->name)
        buffer_printf(&path, "%s%s", buffer_text(&process->folder), module->name);
    add_image(process, &process->modules, module->module, buffer_text(&path), module->pdb);
    buffer_free(&path);
}

static struct image *image_of(struct annotated_process *process, const struct map *numbers,
                              uint64_t number)
{
    uint64_t index = map_get(numbers, number);
    return index ? &process->images.items[index - 1] : NULL;
}

static void note_method(struct annotated_process *process, const struct function_record *function)
{
    if (function->kind == FUNCTION_MANAGED && function->owner <= UINT32_MAX && function->place &&
        function->place <= UINT32_MAX)
        need(map_put(&process->methods, function->function,
                     map_pair((uint32_t)function->owner, (uint32_t)function->place)));
}

static bool find_name(struct annotated_process *process, const struct function_record *function,
                      struct buffer *name)
{
    struct image *library = image_of(process, &process->libraries, function->owner);
    if (function->kind != FUNCTION_NATIVE || !library)
        return false;
    if (!library->searched)
        search_native(&process->files, library->path, library->id, &library->symbols);
    library->searched = true;
    return symbol_table_name(&library->symbols, function->place, name);
}

static uint32_t find_line(struct annotated_process *process, const struct frame_record *frame,
                          struct buffer *file)
{
    uint64_t method = map_get(&process->methods, frame->function);
    struct image *module = method ? image_of(process, &process->modules, method >> 32) : NULL;
    if (!module || !frame->il_offset || frame->il_offset > UINT32_MAX)
        return 0;
    if (!module->searched)
        search_pdb(&process->files, module->path, module->id, &module->pdb);
    module->searched = true;
    return pdb_line(&module->pdb, (uint32_t)method, (uint32_t)frame->il_offset - 1, file);
}

void annotator_hear(struct annotator *annotator, uint64_t key, const struct record *record)
{
    struct annotated_process *process = process_of(annotator, key, record);
    if (!process || process->ended)
        return;
    struct buffer *text = &annotator->text;
    struct record answer = {0};
    switch (record->kind) {
    case RECORD_MODULE:
        add_module(process, &record->module);
        break;
    case RECORD_LIBRARY:
        add_image(process, &process->libraries, record->library.library, record->library.path,
                  record->library.build_id);
        break;
    case RECORD_FUNCTION:
        note_method(process, &record->function);
        if (find_name(process, &record->function, text))
            answer = (struct record){RECORD_SYMBOL,
                                     .symbol = {record->function.function, buffer_text(text)}};
        break;
    case RECORD_FRAME: {
        uint32_t line = find_line(process, &record->frame, text);
        if (line)
            answer = (struct record){RECORD_LINE,
                                     .line = {record->frame.frame, line, buffer_text(text)}};
        break;
    }
    case RECORD_PROCESS_END:
        end_process(process);
        break;
    default:
        break;
    }
    if (answer.kind)
        annotator->emit(annotator->context, key, &answer);
}

void annotator_free(struct annotator *annotator)
{
    ARRAY_EACH (process, annotator->processes) {
        end_process(*process);
        free(*process);
    }
    ARRAY_FREE(annotator->processes);
    map_free(&annotator->process_by_key);
    buffer_free(&annotator->text);
}
