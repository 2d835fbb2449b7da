//! Compiles a built entry to machine code ahead of time, so that no command's budget goes into that.

use mirrorfuzz_engine::Reference;

use crate::check::Chart;
use crate::check::planting::Planting;
use crate::{Program, Result, Watch, World};

/// Puts in the cache each copy of an entry's module that a command may ask for.
pub fn compile_ahead(name: &str, watch: &Watch) -> Result<()> {
    let program = &Program::open(name.as_ref(), &Default::default())?;
    let Some(module) = program.module() else { return Ok(()) };
    let copies: [(&str, &dyn Fn() -> Result<()>); 4] = [
        ("as it is", &|| Ok(module.prepare()?)),
        ("with coverage probes", &|| Ok(module.probed().map(drop)?)),
        ("with a log of comparisons", &|| Ok(module.probed()?.prepare_operands()?)),
        ("with planted defects", &|| {
            let reference = Reference::new(program, World::new(program.name()))?;
            let chart = Chart::of(&reference, Default::default())?;
            chart.map(|chart| Planting::new(&chart, 0)).transpose().map(drop)
        }),
    ];
    for (index, (how, compile)) in copies.iter().enumerate() {
        watch.step(&format!("{name}: compiling the module {how}"), index, copies.len());
        compile()?;
    }
    Ok(())
}
