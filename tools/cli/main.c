/* The matslice program: picks the command, and turns its outcome into an exit status. */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "failure.h"

#include <matslice/file.h>

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_WRONG_CALL = 2 };

static const command *const commands[] = {
    &slice_command,   &reduce_command,  &info_command,  &convert_command, &assign_command,
    &scatter_command, &matmul_command,  &color_command, &cbow_command,    &neighbors_command,
    &stats_command,   &devices_command, NULL,
};

static void print_overview(FILE *stream) {
    (void)fputs("usage: matslice COMMAND [ARGUMENTS...]\n\n"
                "Cuts parts out of dense and sparse matrices, on a GPU where there is one.\n\n"
                "Commands:\n",
                stream);
    for (const command *const *entry = commands; *entry; entry++)
        (void)fprintf(stream, "  %-11s%s\n", (*entry)->name, (*entry)->summary);
    (void)fputs("\nExamples:\n"
                "  matslice info ratings.mtx\n"
                "  matslice slice ratings.mtx '100:110, 95:105'\n"
                "  matslice slice cells.h5ad ':1000, @genes.txt' --log1p -o batch.npy\n"
                "  matslice convert train.libsvm train.npz\n\n"
                "'matslice COMMAND --help' describes a command, and 'matslice --version' prints\n"
                "the version. The exit status is 1 if the job failed and 2 for a wrong call.\n",
                stream);
}

static ms_status find_command(const char *name, const command **found, ms_error *error) {
    for (const command *const *entry = commands; *entry; entry++)
        if (strcmp((*entry)->name, name) == 0) {
            *found = *entry;
            return MS_OK;
        }
    return fail_wrong_call(error, "'%s' is not a command; 'matslice --help' lists them", name);
}

static ms_status run_command(const command *chosen, char **arguments, ms_error *error) {
    void *settings = calloc(1, chosen->settings_size ? chosen->settings_size : 1);
    if (!settings)
        return fail_no_memory(error);
    ms_status status = arguments_parse(chosen, arguments, settings, error);
    if (status == MS_OK)
        status = chosen->run(settings, arguments, error);
    free(settings);
    return status;
}

static ms_status dispatch(char **arguments, ms_error *error) {
    const char *first = arguments[0];
    if (strcmp(first, "--version") == 0) {
        printf("matslice %s\n", ms_version());
        return MS_OK;
    }
    const bool help =
        strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0;
    if (help && !arguments[1]) {
        print_overview(stdout);
        return MS_OK;
    }
    const command *chosen = NULL;
    TRY(find_command(arguments[help], &chosen, error));
    if (help || arguments_ask_for_help(arguments + 1)) {
        print_command_help(chosen);
        return MS_OK;
    }
    return run_command(chosen, arguments + 1, error);
}

int main(int count, char **arguments) {
    /* Names in files are UTF-8, and numbers have a decimal point, whatever the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
    (void)signal(SIGXFSZ, SIG_IGN); /* so that the write fails, with a message */
    (void)signal(SIGPIPE, SIG_DFL); /* a wheel's launcher is Python, which ignores it */
    ms_file_guard_process("matslice");
    if (count < 2) {
        print_overview(stderr);
        return EXIT_WRONG_CALL;
    }
    ms_error error = {{0}};
    ms_status status = dispatch(arguments + 1, &error);
    if (status == MS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail(&error, MS_ERROR_IO, "cannot write standard output: %s", strerror(errno));
    if (status == MS_OK)
        return EXIT_SUCCESS;
    say("%s", error.message);
    return status == MS_ERROR_ARGUMENT ? EXIT_WRONG_CALL : EXIT_FAILURE;
}
