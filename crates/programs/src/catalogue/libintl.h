/* gettext as it is in the C locale, which is the only one that a module has. */
#pragma once
#define gettext(message) ((char *)(message))
#define dgettext(domain, message) ((char *)(message))
#define dcgettext(domain, message, category) ((char *)(message))
#define ngettext(one, many, count) ((char *)((count) == 1 ? (one) : (many)))
#define dngettext(domain, one, many, count) ngettext(one, many, count)
#define textdomain(domain) ((char *)(domain))
#define bindtextdomain(domain, folder) ((char *)(folder))
#define bind_textdomain_codeset(domain, codeset) ((char *)(codeset))
