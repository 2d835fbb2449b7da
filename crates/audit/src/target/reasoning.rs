//! Tells a model's answer from the reasoning, drafts and all, that some servers leave in front of it.

use super::model::{Reply, Stop};

/// What opens and closes the reasoning, in several families of models. The opening may be part of
/// the server's prompt, and so be missing from the reply.
const MARKS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// An answer's first code comes after a sentence at most.
const LONGEST_PREAMBLE: usize = 200;

/// Where a server puts the reasoning. A reply that is cut off before any mark does not show that,
/// but the other replies do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reasoning {
    /// In the reply, before a closing mark.
    Inline,
    /// Elsewhere, if there is any.
    Apart,
    /// No reply got far enough to tell.
    Unknown,
}

impl Reasoning {
    pub fn of<'a>(replies: impl Iterator<Item = &'a Reply>) -> Self {
        let (mut marked, mut plain) = (0, 0);
        for reply in replies {
            if MARKS.iter().any(|(_, close)| reply.text.contains(close)) {
                marked += 1;
            } else if reply.stop == Stop::Finished && !reply.text.trim().is_empty() {
                plain += 1;
            }
        }
        match (marked, plain) {
            (0, 0) => Self::Unknown,
            _ if marked >= plain => Self::Inline,
            _ => Self::Apart,
        }
    }

    /// The part of `reply` that is meant as the answer, which is nothing if the reasoning never ended.
    pub fn answer_in<'a>(self, reply: &'a Reply, original: &str) -> &'a str {
        let text = &*reply.text;
        for (open, close) in MARKS {
            let is_opened = text.trim_start().starts_with(open);
            // A program may itself speak of the mark, and then so does a faithful answer.
            let parts = match original.contains(close) {
                true => text.split_once(close).filter(|_| is_opened),
                false => text.rsplit_once(close),
            };
            match parts {
                Some((_, answer)) => return answer,
                None if is_opened => return "",
                None => {}
            }
        }
        let is_draft = match self {
            Self::Inline => true,
            Self::Apart => false,
            Self::Unknown => {
                let goes_on_after_code = text.matches("```").count() > 1;
                goes_on_after_code || text.find("```").is_some_and(|at| at > LONGEST_PREAMBLE)
            }
        };
        if reply.stop == Stop::CutOff && is_draft { "" } else { text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(text: &str, stop: Stop) -> Reply {
        Reply { text: text.into(), stop }
    }

    #[test]
    fn reasoning_ends_at_its_closing_mark_whether_or_not_it_was_opened() {
        for text in ["<think>draft</think>A", "draft</think>A", "draft[/THINK]A", "A"] {
            assert_eq!(Reasoning::Apart.answer_in(&reply(text, Stop::Finished), ""), "A");
        }
        let code = reply("strip(\"</think>\");", Stop::Finished);
        assert_eq!(Reasoning::Apart.answer_in(&code, &code.text), code.text);
    }

    #[test]
    fn a_reply_that_is_cut_off_before_any_mark_is_judged_by_the_others() {
        let answer = |text: &str, other: Reply| {
            let cut = reply(text, Stop::CutOff);
            Reasoning::of([&cut, &other].into_iter()).answer_in(&cut, "").to_owned()
        };
        let (started, mused) = ("```\nint f(", "Perhaps\n```\nint f();\n```\nNo, wait");
        assert_eq!(answer(started, reply("draft</think>A", Stop::Finished)), "");
        assert_eq!(answer(mused, reply("A", Stop::Finished)), mused);
        assert_eq!(answer(mused, reply("", Stop::CutOff)), "");
        assert_eq!(answer(started, reply("", Stop::CutOff)), started);
    }
}
