#include "record/agent_file.h"

#include "base/embedded_library.h"

// From agent_image.S.
extern const uint8_t csprof_agent_image[];
extern const uint64_t csprof_agent_image_size;

bool agent_file_exists(void)
{
    return csprof_agent_image_size;
}

struct error *agent_file_install(char path[PATH_MAX])
{
    struct embedded_library agent = {
        "agent", "the recorder's agent", {csprof_agent_image, csprof_agent_image_size}};
    return embedded_library_install(&agent, path);
}
