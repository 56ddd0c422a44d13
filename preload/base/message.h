/* Prints messages for the user, on the standard error that the process started with. */
#ifndef PRELOAD_MESSAGE_H
#define PRELOAD_MESSAGE_H

void message_init(void);

/* Prints "alloctrace: ...\n", unless descriptor 2 has since become another file. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* Like `message`, for a line of any length that already has its prefix and newline. */
void message_write(const char *line);

/* Like strerror, but in English and safe inside malloc. */
const char *message_for_error(int error);

#endif
