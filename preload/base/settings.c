#include "base/settings.h"

#include "base/environment.h"
#include "base/message.h"

const char *setting_text(enum setting_id id) { return environment_get(setting_at(id)->variable); }

bool setting_is_on(enum setting_id id) {
    return environment_flag(setting_at(id)->variable) != FLAG_OFF;
}

uint64_t setting_size(enum setting_id id) {
    const struct setting *setting = setting_at(id);
    uint64_t size = setting_text(id) ? trace_parse_size(setting_text(id)) : 0;
    if (size == 0 || (size != UINT64_MAX && size >= setting->least))
        return size;
    message("%s=%s is ignored. Give a size of at least %lu bytes, such as 512k or 2G.",
            setting->variable, setting_text(id), setting->least);
    return 0;
}

void settings_check_flags(void) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = setting_at(id);
        if (setting->kind == SETTING_IS_FLAG && environment_flag(setting->variable) == FLAG_UNCLEAR)
            message("%s=%s is neither on nor off, and is taken as on. Give 1, true, yes or on; or "
                    "0, false, no or off.",
                    setting->variable, setting_text(id));
    }
}
