//! The rules by their names.

use super::confidence::{self, Confidence};
use super::gradient::Gradient;
use super::{BoosterSettings, Rule, Training, gentle, logit, modest, r2, real, samme, samme_r};
use crate::error::{Error, Result};
use crate::objective;
use crate::tree::Table;

pub fn rule_named(
    name: &str,
    training: &mut Training,
    settings: &BoosterSettings,
) -> Result<Box<dyn Rule>> {
    if let Some(objective) = objective::named(name, settings.alpha, &training.target)? {
        let reports_deviance = name == "log_loss" && training.n_classes() == 2;
        return Ok(Box::new(Gradient::new(objective, reports_deviance, training, settings)?));
    }
    if let Some(loss) = name.strip_prefix("r2_") {
        return Ok(Box::new(r2::R2::new(loss, training)?));
    }
    training.check_target(true)?;
    Ok(match name {
        "SAMME" => Box::new(samme::Samme::new(training)),
        "logit" => Box::new(logit::Logit::new(training)?),
        _ => Box::new(Confidence::new(formula_named(name)?, training)?),
    })
}

fn formula_named(name: &str) -> Result<confidence::Formula> {
    match name {
        "SAMME.R" => Ok(samme_r::FORMULA),
        "real" => Ok(real::FORMULA),
        "gentle" => Ok(gentle::FORMULA),
        "modest" => Ok(modest::FORMULA),
        _ => Err(Error::Invalid(format!("{name} is no known boosting rule"))),
    }
}

/// Whether a member's answers must fall into a few groups, as a tree's fall into leaves.
pub fn needs_groups(rule: &str) -> bool {
    matches!(rule, "SAMME" | "modest")
}

/// What a member's predictions for any rows add to the scores, before its weight.
pub fn contributions(rule: &str, outputs: Table, n_training_rows: usize) -> Result<Table> {
    crate::require!(!needs_groups(rule), "{rule} needs a member's predicted classes");
    match formula_named(rule) {
        Ok(formula) => formula.for_probabilities(&outputs, n_training_rows),
        Err(_) => Ok(outputs),
    }
}
