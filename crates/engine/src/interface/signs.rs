//! Finds the *signs* of a language: the parts of it that a manual describes and that are no keywords.
//!
//! A sign is an operator (`%=`), a function with a name of one letter (`s(`), or a word that takes a
//! parameter (`round:`).

use std::ops::Range;

use super::forms::Forms;
use crate::syntax::{Syntax, TokenKind, is_word_byte};

/// Each thing in a text that could be a sign, and where it stands. The place of a word with a
/// parameter is that of the colon and the parameter.
pub fn signs_in(text: &[u8]) -> Vec<(Vec<u8>, Range<usize>)> {
    let (syntax, mut signs) = (Syntax::new(text), Vec::<(Vec<u8>, Range<usize>)>::new());
    for (index, token) in syntax.tokens.iter().enumerate() {
        let (own, place, rest) =
            (syntax.token(index), token.bytes.clone(), &text[token.bytes.end..]);
        match token.kind {
            TokenKind::Word if own.len() == 1 && rest.trim_ascii_start().starts_with(b"(") => {
                signs.push(([own, b"("].concat(), place))
            }
            TokenKind::Word if rest.starts_with(b":") => {
                let parameter = syntax.tokens.get(index + 2).map(|next| next.bytes.end);
                signs.extend(parameter.map(|end| ([own, b":"].concat(), place.end..end)));
            }
            TokenKind::Mark if own.iter().all(|byte| b"+-*/%^<>=!&|~".contains(byte)) => {
                let is_begun = |(sign, last): &&mut (Vec<u8>, Range<usize>)| {
                    last.end == place.start && sign[0].is_ascii_punctuation()
                };
                match signs.last_mut().filter(is_begun) {
                    Some((sign, last)) => {
                        sign.extend(own);
                        last.end = place.end;
                    }
                    None => signs.push((own.to_vec(), place)),
                }
            }
            _ => {}
        }
    }
    signs
}

impl Forms {
    /// The sign that a form is there to describe, as `expr % expr`, `s (x)` and `round[:N]` are.
    pub fn sign_of(&self, form: &[u8]) -> Option<Vec<u8>> {
        let plain = Vec::from_iter(form.iter().copied().filter(|byte| !b"[]".contains(byte)));
        let (signs, syntax) = (signs_in(&plain), Syntax::new(&plain));
        let (sign, _) = signs.first()?;
        let is_its_subject = match sign.last()? {
            b'(' => plain[0] == sign[0] && plain.ends_with(b")"),
            b':' => plain.starts_with(sign) && form.get(sign.len() - 1) == Some(&b'['),
            _ => {
                let is_operand = |word| self.is_placeholder(word);
                let marks = plain.iter().filter(|&&byte| byte != b' ' && !is_word_byte(byte));
                marks.eq(sign) && syntax.words().count() > 0 && syntax.words().all(is_operand)
            }
        };
        is_its_subject.then(|| sign.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_has_a_sign_only_if_that_is_what_it_describes() {
        let mut forms = Forms::default();
        forms.read_docs(
            "expr % expr\n\nexpr1 <= expr2\n\nexpr ++\n\nif ( expr ) body\n\ns (x)\n\nsqrt (x)\n\n\
             bin[:BUCKET-SIZE]\n\nread-only files\n\nnote:this\n",
        );
        let signs = forms.list.iter().filter_map(|form| forms.sign_of(form));
        assert_eq!(Vec::from_iter(signs).join(&b' '), b"% <= ++ s( bin:");
    }

    #[test]
    fn a_sign_is_found_whole_and_outside_quotes() {
        let text = b"x += s(2) \"a+b\" bin:0.5";
        let places = signs_in(text).into_iter().map(|(_, place)| &text[place]);
        assert_eq!(Vec::from_iter(places).join(&b' '), b"+= s :0.5");
    }
}
