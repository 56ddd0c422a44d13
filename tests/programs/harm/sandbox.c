/* sandbox RULE... -- COMMAND: runs the command as systemd would. A rule is the number of a system
 * call to allow, so that all others kill; "wx", for MemoryDenyWriteExecute's filter; or "mdwe". */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };

static struct sock_filter filter[BPF_MAXINSNS];
static unsigned short length;

static void add(unsigned short code, unsigned value, unsigned char skipped_if_false) {
    filter[length++] = (struct sock_filter){code, 0, skipped_if_false, value};
}

int main(int count, char **words) {
    unsigned otherwise = SECCOMP_RET_ALLOW;
    add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
    for (words++; strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "mdwe") == 0) {
            if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
                return 98;
        } else if (strcmp(*words, "wx") == 0) {
            add(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 4);
            add(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2]), 0);
            add(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 1);
            add(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM, 0);
            add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0);
        } else {
            add(BPF_JMP | BPF_JEQ | BPF_K, atoi(*words), 1);
            add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0);
            otherwise = SECCOMP_RET_KILL_PROCESS;
        }
    }
    add(BPF_RET | BPF_K, otherwise, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, filter}))
        return 99;
    execvp(words[1], words + 1);
    return 127;
}
