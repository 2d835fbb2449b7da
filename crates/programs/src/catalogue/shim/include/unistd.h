/* What wasi-libc leaves out of <unistd.h>. */
#include_next <unistd.h>
#ifndef MIRRORFUZZ_UNISTD_H
#define MIRRORFUZZ_UNISTD_H
#ifdef __cplusplus
extern "C" {
#endif
uid_t getuid(void);
uid_t geteuid(void);
gid_t getgid(void);
gid_t getegid(void);
int setuid(uid_t);
int setgid(gid_t);
int getgroups(int, gid_t[]);
pid_t getppid(void);
char *getlogin(void);
int gethostname(char *, size_t);
char *ttyname(int);
int getdtablesize(void);
int chown(const char *, uid_t, gid_t);
int lchown(const char *, uid_t, gid_t);
int fchown(int, uid_t, gid_t);
int fchownat(int, const char *, uid_t, gid_t, int);
int fchdir(int);
void sync(void);
unsigned alarm(unsigned);
int pause(void);
int dup(int);
int dup2(int, int);
int pipe(int[2]);
pid_t fork(void);
int execl(const char *, const char *, ...);
int execlp(const char *, const char *, ...);
int execv(const char *, char *const[]);
int execvp(const char *, char *const[]);
int execve(const char *, char *const[], char *const[]);
#ifdef __cplusplus
}
#endif
#endif
