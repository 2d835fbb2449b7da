//! Reads tokens and functions off a tree-sitter syntax tree.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Function, Language, Parsed, Token, TokenKind, lexer, names};

/// A syntax tree takes some fifty times the memory of its text.
const LARGEST_PARSED: usize = 4 << 20;

/// A node on the way down from the root, with the field of its parent that holds it.
#[derive(Clone, Copy)]
pub(super) struct Place<'tree> {
    pub node: Node<'tree>,
    pub field: &'tree str,
}

/// `None` where there is no grammar, or the text is too much for it.
pub(super) fn parse(language: Language, text: &str) -> Option<Parsed<'_>> {
    let tree = syntax_tree(language, text)?;
    let mut reader = Reader {
        text,
        parsed: Parsed { language, tokens: Vec::new(), functions: Vec::new() },
        function_end: 0,
        tests_end: 0,
        marked_as_test: false,
    };
    // A loop with its own stack, because a submission can nest brackets without end.
    let mut cursor = tree.walk();
    let mut path = Vec::new();
    loop {
        path.push(Place { node: cursor.node(), field: cursor.field_name().unwrap_or_default() });
        if reader.enter(&path) && cursor.goto_first_child() {
            continue;
        }
        path.pop();
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(reader.parsed);
            }
            path.pop();
        }
    }
}

fn syntax_tree(language: Language, text: &str) -> Option<Tree> {
    let grammar = grammar(language).filter(|_| text.len() <= LARGEST_PARSED)?;
    let mut parser = Parser::new();
    parser.set_language(&grammar).ok()?;
    // Error recovery can take very long. Counting steps, unlike time, ends alike on every machine.
    let mut budget = 1000 + text.len() / 10;
    let mut spend = |_: &ParseState| {
        budget = budget.saturating_sub(1);
        if budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut spend)),
    )
}

struct Reader<'a> {
    text: &'a str,
    parsed: Parsed<'a>,
    /// Where the latest outermost function ends.
    function_end: usize,
    /// Where the latest item with a test attribute ends.
    tests_end: usize,
    marked_as_test: bool,
}

impl<'a> Reader<'a> {
    /// Takes in the last node of `path`, and says whether its children are to be visited.
    fn enter(&mut self, path: &[Place<'_>]) -> bool {
        let [.., Place { node, .. }] = *path else { return false };
        let text = self.text_of(node);
        let line = node.start_position().row + 1;
        let kind = match node.kind() {
            "comment" | "line_comment" | "block_comment" => TokenKind::Comment,
            "string" if is_docstring(path) => TokenKind::Comment,
            "string" | "string_literal" | "raw_string_literal" | "interpreted_string_literal" => {
                TokenKind::String
            }
            "char_literal" | "character_literal" | "rune_literal" | "system_lib_string" => {
                TokenKind::String
            }
            _ if node.child_count() > 0 => {
                self.note_tests(node);
                self.note_function(path);
                return true;
            }
            // The grammars leave a macro's body, and whatever they cannot read, in one piece.
            "preproc_arg" | "ERROR" => {
                self.parsed.tokens.extend(lexer::split(self.parsed.language, text, line));
                return false;
            }
            _ if text.trim().is_empty() => return false,
            "metavariable" | "label_name" => TokenKind::Identifier,
            name if name.ends_with("identifier") => TokenKind::Identifier,
            _ if text.contains(|c: char| c.is_ascii_digit())
                && !text.starts_with(char::is_alphabetic) =>
            {
                TokenKind::Number
            }
            _ if text.contains(char::is_alphabetic) => TokenKind::Keyword,
            _ => TokenKind::Punctuation,
        };
        let defines = (kind == TokenKind::Identifier)
            .then(|| {
                names::definition(self.parsed.language, path, node.end_byte() <= self.function_end)
            })
            .flatten();
        self.parsed.tokens.push(Token { kind, text: text.trim_end(), line, defines });
        false
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// In Rust an attribute is the sibling before its item, not a part of it.
    fn note_tests(&mut self, node: Node<'_>) {
        if node.kind() == "attribute_item" {
            let attribute = self.text_of(node);
            self.marked_as_test |= matches!(attribute, "#[test]" | "#[cfg(test)]" | "#[bench]")
                || attribute.ends_with("::test]");
        } else if self.marked_as_test
            && (node.kind().ends_with("_item") || node.kind().ends_with("_declaration"))
        {
            self.tests_end = self.tests_end.max(node.end_byte());
            self.marked_as_test = false;
        }
    }

    fn note_function(&mut self, path: &[Place<'_>]) {
        let [.., Place { node: parent, .. }, Place { node, .. }] = *path else { return };
        if !names::is_function(node.kind()) || node.start_byte() < self.function_end {
            return;
        }
        let (Some(name), Some(body)) =
            (names::function_name(node), node.child_by_field_name("body"))
        else {
            return;
        };
        self.function_end = node.end_byte();
        let whole = if parent.kind() == "template_declaration" { parent } else { node };
        let Some(above) = self.text.get(..whole.start_byte()) else { return };
        let margin = above.trim_end_matches([' ', '\t']);
        let start = if margin.is_empty() || margin.ends_with('\n') { margin } else { above }.len();
        let Some(text) = self.text.get(start..whole.end_byte()).map(str::trim_end) else { return };
        let signature = self.text.get(start..body.start_byte()).unwrap_or_default().trim_end();
        let first_line = whole.start_position().row + 1;
        self.parsed.functions.push(Function {
            name: self.text_of(name),
            owner: names::function_owner(path).map(|owner| self.text_of(owner)),
            text,
            lines: first_line..first_line + text.lines().count(),
            signature_end: first_line + signature.matches('\n').count(),
            is_test: node.end_byte() <= self.tests_end,
        });
    }
}

/// A Python string that is a statement of its own.
fn is_docstring(path: &[Place<'_>]) -> bool {
    let [.., parent, _] = path else { return false };
    parent.node.kind() == "expression_statement" && parent.node.child_count() == 1
}

/// The grammar of a language that tree-sitter parses for us.
pub(super) fn grammar(language: Language) -> Option<tree_sitter::Language> {
    let grammar = match language {
        Language::C => tree_sitter_c::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}
