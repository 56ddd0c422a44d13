/* Counts the words of a file, wastefully. Usage: words FILE */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tally {
    char *word;
    int count;
};

static struct tally *tallies;
static size_t distinct;

static char *lower_case(const char *word) {
    char *copy = strdup(word);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower(*letter);
    return copy;
}

static void count_word(const char *word) {
    char *key = lower_case(word);
    for (size_t i = 0; i < distinct; i++) {
        if (strcmp(tallies[i].word, key) == 0) {
            tallies[i].count++;
            free(key);
            return;
        }
    }
    tallies = realloc(tallies, (distinct + 1) * sizeof *tallies);
    tallies[distinct++] = (struct tally){key, 1};
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 1;
    for (char word[64]; fscanf(file, "%63s", word) == 1;)
        count_word(word);
    printf("%zu distinct words\n", distinct);
    return fclose(file);
}
