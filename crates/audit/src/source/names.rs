//! Where each grammar puts the names that a file defines.

use tree_sitter::Node;

use super::syntax::Place;
use super::{Definition, Language};

/// No real declaration nests deeper, and a hostile one should not cost time for each level.
const DEEPEST: usize = 16;

pub(super) fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_definition"
            | "function_item"
            | "function_declaration"
            | "method_declaration"
            | "constructor_declaration"
    )
}

pub(super) fn function_name(function: Node<'_>) -> Option<Node<'_>> {
    if let Some(name) = function.child_by_field_name("name") {
        return Some(name);
    }
    let mut name = declared(function)?;
    while let Some(inner) = name.child_by_field_name("name") {
        name = inner;
    }
    Some(name)
}

/// The innermost declarator of a C or C++ function. Without a parameter list on the way, the
/// grammar has mistaken a macro for a function.
fn declared(function: Node<'_>) -> Option<Node<'_>> {
    let mut node = function.child_by_field_name("declarator")?;
    let mut has_parameters = false;
    while node.kind().ends_with("_declarator") {
        has_parameters |= node.kind() == "function_declarator";
        node = node.child_by_field_name("declarator").or_else(|| node.named_child(0))?;
    }
    has_parameters.then_some(node)
}

/// The type or class of the function at the end of `path`.
pub(super) fn function_owner<'tree>(path: &[Place<'tree>]) -> Option<Node<'tree>> {
    let function = path.last()?.node;
    let enclosing = || {
        path.iter().rev().take(DEEPEST).find_map(|place| match place.node.kind() {
            "impl_item" => place.node.child_by_field_name("type"),
            "trait_item"
            | "class_definition"
            | "class_specifier"
            | "struct_specifier"
            | "class_declaration"
            | "enum_declaration"
            | "interface_declaration"
            | "record_declaration" => place.node.child_by_field_name("name"),
            _ => None,
        })
    };
    let mut owner = match function.child_by_field_name("receiver") {
        Some(receiver) => receiver.named_child(0)?.child_by_field_name("type")?,
        None => declared(function)
            .and_then(|name| name.child_by_field_name("scope"))
            .or_else(enclosing)?,
    };
    while matches!(owner.kind(), "pointer_type" | "generic_type" | "template_type") {
        owner = owner.named_child(0)?;
    }
    Some(owner)
}

/// What the identifier at the end of `path` introduces.
pub(super) fn definition(
    language: Language,
    path: &[Place<'_>],
    in_function: bool,
) -> Option<Definition> {
    let path = &path[path.len().saturating_sub(DEEPEST)..];
    let variable = if in_function { Definition::Local } else { Definition::Item };
    let [.., parent, name] = path else { return None };
    let above = |levels: usize| path.iter().rev().nth(levels).map(|place| place.node);
    let above_is = |levels: usize, kind: &str| above(levels).is_some_and(|up| up.kind() == kind);
    let has = |node: Node<'_>, field: &str| node.child_by_field_name(field).is_some();
    match (parent.node.kind(), name.field) {
        // The trait chose this name.
        ("function_item" | "type_item" | "const_item", "name")
            if above(3).is_some_and(|block| has(block, "trait")) =>
        {
            None
        }
        (kind, "name") if is_function(kind) => Some(Definition::Item),
        ("struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier", "name") => {
            has(parent.node, "body").then_some(Definition::Item)
        }
        ("struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item", "name")
        | ("const_item" | "static_item" | "mod_item" | "macro_definition", "name")
        | ("preproc_def" | "preproc_function_def" | "alias_declaration", "name")
        | ("type_spec" | "type_alias" | "const_spec" | "class_definition", "name")
        | ("class_declaration" | "interface_declaration", "name")
        | ("enum_declaration" | "record_declaration", "name") => Some(Definition::Item),
        ("field_declaration" | "enum_variant" | "enumerator" | "enum_constant", "name") => {
            Some(Definition::Member)
        }
        ("variable_declarator", "name") if above_is(2, "field_declaration") => {
            Some(Definition::Member)
        }
        // Python's `self.name = …`.
        ("attribute", "attribute") if parent.field == "left" && above_is(2, "assignment") => {
            Some(Definition::Member)
        }
        ("var_spec" | "variable_declarator", "name") | ("assignment", "left") => Some(variable),
        ("parameter_declaration" | "formal_parameter" | "enhanced_for_statement", "name")
        | ("default_parameter" | "typed_default_parameter", "name")
        | ("parameter" | "let_declaration" | "for_expression", "pattern")
        | ("for_statement" | "for_in_clause", "left")
        | ("parameters" | "typed_parameter" | "closure_parameters", "") => Some(Definition::Local),
        ("tuple_pattern" | "pattern_list" | "mut_pattern", "") => Some(variable),
        ("expression_list", "")
            if parent.field == "left"
                && (above_is(2, "short_var_declaration") || above_is(2, "range_clause")) =>
        {
            Some(Definition::Local)
        }
        _ if matches!(language, Language::C | Language::Cpp) => by_declarators(path, variable),
        _ => None,
    }
}

/// C wraps a name in declarators, and the node above them says what it is.
fn by_declarators(path: &[Place<'_>], variable: Definition) -> Option<Definition> {
    let mut is_prototype = false;
    for (depth, pair) in path.windows(2).rev().enumerate() {
        let (parent, field) = (pair[0].node.kind(), pair[1].field);
        let wraps = matches!(
            (parent, field),
            (_, "declarator")
                | ("parenthesized_declarator" | "reference_declarator", "")
                | ("qualified_identifier", "name")
        );
        if !wraps {
            return None;
        }
        is_prototype |= depth == 0 && parent == "function_declarator";
        match parent {
            "function_definition" | "type_definition" => return Some(Definition::Item),
            "declaration" => return (!is_prototype).then_some(variable),
            "field_declaration" => return Some(Definition::Member),
            "parameter_declaration" | "optional_parameter_declaration" | "for_range_loop" => {
                return Some(Definition::Local);
            }
            _ => {}
        }
    }
    None
}
