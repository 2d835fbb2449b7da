/* What wasi-libc leaves out of <arpa/inet.h>. */
#include_next <arpa/inet.h>
#ifdef __cplusplus
extern "C"
#endif
char *inet_ntoa(struct in_addr);
