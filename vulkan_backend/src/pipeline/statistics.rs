//! What the driver says of the code that it generated.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::vk;

use super::Pipeline;
use crate::Result;
use crate::error::failed;

/// One figure about one executable of a pipeline. The names are the driver's.
#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
    /// The executable, such as `Fragment Shader`.
    pub executable: String,
    /// What is counted, such as `Instructions`.
    pub name: String,
    /// The figure.
    pub value: f64,
}

impl Pipeline {
    /// The driver's figures, if the pipeline was [compiled](super::PipelineFactory::compile) with statistics.
    pub fn statistics(&self) -> Result<Vec<Statistic>> {
        let mut statistics = Vec::new();
        if !self.has_statistics {
            return Ok(statistics);
        }
        let functions =
            ash::khr::pipeline_executable_properties::Device::new(self.device.instance(), self.device.raw());
        let pipeline = vk::PipelineInfoKHR::default().pipeline(self.raw);
        // SAFETY: the extension is enabled, or the pipeline would have no statistics.
        let executables = unsafe { functions.get_pipeline_executable_properties(&pipeline) }
            .map_err(failed("vkGetPipelineExecutablePropertiesKHR"))?;
        for (index, executable) in (0..).zip(&executables) {
            let info = vk::PipelineExecutableInfoKHR::default().pipeline(self.raw).executable_index(index);
            // SAFETY: the pipeline captured statistics, and has an executable of this index.
            let figures = unsafe { functions.get_pipeline_executable_statistics(&info) }
                .map_err(failed("vkGetPipelineExecutableStatisticsKHR"))?;
            statistics.extend(figures.iter().map(|figure| Statistic {
                executable: text(executable.name_as_c_str()),
                name: text(figure.name_as_c_str()),
                value: value(figure),
            }));
        }
        Ok(statistics)
    }
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn value(figure: &vk::PipelineExecutableStatisticKHR) -> f64 {
    // SAFETY: the format names the field that the driver wrote, and each is valid for any bits.
    unsafe {
        match figure.format {
            vk::PipelineExecutableStatisticFormatKHR::BOOL32 => figure.value.b32.into(),
            vk::PipelineExecutableStatisticFormatKHR::INT64 => figure.value.i64 as f64,
            vk::PipelineExecutableStatisticFormatKHR::UINT64 => figure.value.u64 as f64,
            _ => figure.value.f64,
        }
    }
}
