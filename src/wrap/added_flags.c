#include "wrap/added_flags.h"

#include "base/span.h"

#include <unistd.h>

struct flag_writer {
    const struct flag_request *request;
    struct arena *arena;
    word_list *flags;
    bool failed;
};

static void add(struct flag_writer *writer, const char *flag)
{
    writer->failed |= !flag || !VEC_PUSH(writer->flags, flag);
}

// rustc would lower the user's level of debug information to ours.
static void add_each(struct flag_writer *writer, const char *flags)
{
    for (size_t length; (length = strcspn(flags += strspn(flags, " "), " ")); flags += length)
        if (!writer->request->command->has_debug_info ||
            !span_starts_with(span_of(flags), "-Cdebuginfo="))
            add(writer, arena_string(writer->arena, flags, length));
}

// Clang tells static functions apart by a hash of their file's path. An absolute path must give way
// to the key, or the profile would fit no other checkout.
static void add_for_paths(struct flag_writer *writer, const char *path_flag)
{
    const struct flag_request *request = writer->request;
    const struct compiler_command *command = request->command;
    if (*path_flag && request->recipe->has_plain_names) {
        add(writer, "-fno-unique-internal-linkage-names");
        return;
    }
    for (size_t i = 0; *path_flag && !command->maps_paths && i < command->sources.count; i++) {
        const char *path = command->sources.items[i];
        if (path[0] == '/')
            add(writer, arena_printf(writer->arena, "%s=%s=%s", path_flag, path, request->keys[i]));
    }
}

static void add_for_profile(struct flag_writer *writer)
{
    const struct flag_request *request = writer->request;
    const struct compiler_recipe *table = compiler_recipe(request->compiler);
    add_each(writer, request->recipe->parts & PART_PROBES ? table->probe_flags : table->line_flags);
    add_for_paths(writer, table->path_flag);
    // Following variables can be half of GCC's time, and no profile needs it.
    if (request->compiler.family == COMPILER_GCC && !request->command->has_debug_info)
        add(writer, "-fno-var-tracking");
    if (request->profile && !request->command->declines_profile)
        add(writer, arena_printf(writer->arena, "%s=%s", table->use_flag, request->profile));
}

// Clang would rather take the lld on PATH, which may be too old for its bitcode.
static void add_lld(struct flag_writer *writer)
{
    const char *tool = writer->request->tool;
    const char *flag =
        arena_printf(writer->arena, "--ld-path=%.*sld.lld", (int)(basename(tool) - tool), tool);
    add(writer, "-fuse-ld=lld");
    if (writer->request->compiler.major >= 13) // As GNU ld does, keep what __start_NAME points at.
        add(writer, "-Wl,-z,nostart-stop-gc");
    if (!flag || (writer->request->compiler.major >= 12 && !access(strchr(flag, '/'), X_OK)))
        add(writer, flag);
}

// Fat objects also serve a tool that knows no LTO: ar, nm, another compiler that links the
// project's library, and the user's own build after ours.
static void add_for_lto(struct flag_writer *writer)
{
    const struct recipe *recipe = writer->request->recipe;
    const struct compiler_command *command = writer->request->command;
    if (has_fat_objects(writer->request->compiler) &&
        (command->objects.count || !command->sources.count || command->writes_object))
        add(writer, "-ffat-lto-objects");
    if (!command->program || recipe->compiler.family != COMPILER_CLANG)
        return;
    if (recipe->links_with_lld && !command->chooses_linker)
        add_lld(writer);
    if (recipe->level && !command->level) // -O itself would reach the sources of this command.
        add(writer, arena_printf(writer->arena, "-Wl,-plugin-opt=%s", recipe->level + 1));
}

// Cargo's metadata changes with the package's version, and every symbol with it. A profile must
// outlast a release. Two versions of a dependency may be linked together, and must stay apart.
static void add_metadata(struct flag_writer *writer)
{
    const struct compiler_command *command = writer->request->command;
    const char *package = getenv("CARGO_PKG_NAME");
    if (command->metadata)
        add(writer, arena_printf(writer->arena, "-Cmetadata=%s",
                                 writer->request->recipe->parts && !command->is_foreign && package
                                     ? package
                                     : command->metadata));
}

// LLVM refuses a flag that comes twice, so one that the user gives is left to them.
static void add_llvm_flag(struct flag_writer *writer, const char *flag, bool has_lto)
{
    const struct compiler_command *command = writer->request->command;
    for (size_t i = 0; i < command->words.count; i++)
        if (strstr(command->words.items[i], flag))
            return;
    if (writer->request->compiler.major < 14)
        return;
    add(writer, "-mllvm");
    add(writer, flag);
    if (command->program && has_lto)
        add(writer, arena_printf(writer->arena, "-Wl,-plugin-opt=%s", flag));
}

static unsigned parts_for(const struct flag_request *request)
{
    const struct compiler_command *command = request->command;
    unsigned parts = request->recipe->parts;
    bool writes_assembly = !command->crate && !command->program && !command->writes_object;
    if (command->has_lto || command->declines_lto || writes_assembly)
        parts &= ~(unsigned)PART_LTO;
    return request->links_program ? parts : parts & ~(unsigned)PART_BOLT;
}

struct error *add_recipe_flags(const struct flag_request *request, struct arena *arena,
                               word_list *flags)
{
    struct flag_writer writer = {request, arena, flags, false};
    enum compiler_family family = request->compiler.family;
    unsigned parts = parts_for(request);
    if (family == COMPILER_CLANG) // So that -Werror does not fail over our flags.
        add_each(&writer, "-Qunused-arguments -Wno-backend-plugin");
    add_metadata(&writer);
    if (parts & PARTS_WITH_PROFILE)
        add_for_profile(&writer);
    for (const struct recipe_part *part = NULL; (part = next_part(part, parts, family));) {
        add_each(&writer, part->compile_flags);
        if (part->llvm_flag)
            add_llvm_flag(&writer, part->llvm_flag, parts & PART_LTO || request->command->has_lto);
        if (request->links_program)
            add_each(&writer, part->link_flags);
    }
    if (parts & PART_LTO)
        add_for_lto(&writer);
    if (request->links_program)
        add_each(&writer, family == COMPILER_RUSTC ? "-Cstrip=none -Clink-arg=-Wl,--build-id"
                                                   : "-Wl,--build-id");
    return writer.failed ? error_no_memory() : NULL;
}
