{# The batch wrapper and one message per case. Comments give the E2B(R3) data element numbers. #}
{% import "assessment.xml" as assessment with context %}

{% macro render_header(batch_id) %}
<?xml version="1.0" encoding="UTF-8"?>
<MCCI_IN200100UV01 xmlns="urn:hl7-org:v3" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" ITSVersion="XML_1.0" xsi:schemaLocation="urn:hl7-org:v3 MCCI_IN200100UV01.xsd">
<id extension="{{ batch_id }}" root="2.16.840.1.113883.3.989.2.1.3.22"/>
<creationTime value="{{ created_at }}"/>
<responseModeCode code="D"/>
<interactionId extension="MCCI_IN200100UV01" root="2.16.840.1.113883.1.6"/>
<name code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.1"/>
{% endmacro %}

{% macro render_footer(warnings) %}
<receiver typeCode="RCV">{{ render_device(settings.batch_receiver_id or settings.receiver_id, 14) }}</receiver>
<sender typeCode="SND">{{ render_device(settings.sender_id, 13) }}</sender>
</MCCI_IN200100UV01>
{% for warning in warnings %}
<!-- {{ warning }} -->
{% endfor %}
{% endmacro %}

{% macro render_device(identifier, namespace_number) -%}
<device classCode="DEV" determinerCode="INSTANCE"><id extension="{{ identifier }}" root="2.16.840.1.113883.3.989.2.1.3.{{ namespace_number }}"/></device>
{%- endmacro %}

{% macro render_message(case) %}
{% set case_id = settings.format_case_id(case.post.key) %}
<PORR_IN049016UV>
<id extension="{{ case_id }}" root="2.16.840.1.113883.3.989.2.1.3.1"/>
<creationTime value="{{ created_at }}"/>
<interactionId extension="PORR_IN049016UV" root="2.16.840.1.113883.1.6"/>
<processingCode code="P"/><processingModeCode code="T"/><acceptAckCode code="AL"/>
<receiver typeCode="RCV">{{ render_device(settings.receiver_id, 12) }}</receiver>
<sender typeCode="SND">{{ render_device(settings.sender_id, 11) }}</sender>
<controlActProcess classCode="CACT" moodCode="EVN">
<code code="PORR_TE049016UV" codeSystem="2.16.840.1.113883.1.18"/>
<effectiveTime value="{{ created_at }}"/>
<subject typeCode="SUBJ"><investigationEvent classCode="INVSTG" moodCode="EVN">
  {# C.1.1, C.1.8.1, H.1, C.1.4, C.1.5 #}
  <id extension="{{ case_id }}" root="2.16.840.1.113883.3.989.2.1.3.1"/>
  <id extension="{{ case_id }}" root="2.16.840.1.113883.3.989.2.1.3.2"/>
  <code code="PAT_ADV_EVNT" codeSystem="2.16.840.1.113883.5.4"/>
  <text>{{ format_narrative(case) | truncate(100000, true, leeway=0) }}</text>
  <statusCode code="active"/>
  <effectiveTime><low value="{{ case.first_received_day.strftime('%Y%m%d') }}"/></effectiveTime>
  <availabilityTime value="{{ case.post.received_at.strftime('%Y%m%d') }}"/>
  <component typeCode="COMP">{{ assessment.render_assessment(case) }}</component>
  {# C.1.6.1 #}
  <component typeCode="COMP"><observationEvent classCode="OBS" moodCode="EVN">
    <code code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="BL" value="false"/>
  </observationEvent></component>
  {# C.1.7 #}
  <component typeCode="COMP"><observationEvent classCode="OBS" moodCode="EVN">
    <code code="23" codeSystem="2.16.840.1.113883.3.989.2.1.1.19"/><value xsi:type="BL" value="{{ case.is_expedited | lower }}"/>
  </observationEvent></component>
  {# C.1.8.2: 1 is a regulator, which is sender type 2 #}
  <outboundRelationship typeCode="SPRT"><relatedInvestigation classCode="INVSTG" moodCode="EVN">
    <code code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.22"/>
    <subjectOf2 typeCode="SUBJ"><controlActEvent classCode="CACT" moodCode="EVN"><author typeCode="AUT"><assignedEntity classCode="ASSIGNED">
      <code code="{{ 1 if settings.sender_type == 2 else 2 }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.3"/>
    </assignedEntity></author></controlActEvent></subjectOf2>
  </relatedInvestigation></outboundRelationship>
  {# C.2.r #}
  <outboundRelationship typeCode="SPRT"><priorityNumber value="1"/><relatedInvestigation classCode="INVSTG" moodCode="EVN">
    <code code="2" codeSystem="2.16.840.1.113883.3.989.2.1.1.22"/>
    <subjectOf2 typeCode="SUBJ"><controlActEvent classCode="CACT" moodCode="EVN"><author typeCode="AUT"><assignedEntity classCode="ASSIGNED">
      <assignedPerson classCode="PSN" determinerCode="INSTANCE">
        <name><family nullFlavor="{{ 'MSK' if case.minimum_elements.reporter else 'NASK' }}"/></name>
        <asQualifiedEntity classCode="QUAL"><code nullFlavor="UNK"/></asQualifiedEntity>
        <asLocatedEntity classCode="LOCE"><location classCode="COUNTRY" determinerCode="INSTANCE"><code nullFlavor="UNK"/></location></asLocatedEntity>
      </assignedPerson>
    </assignedEntity></author></controlActEvent></subjectOf2>
  </relatedInvestigation></outboundRelationship>
  {# C.3.1, C.3.2 #}
  <subjectOf1 typeCode="SUBJ"><controlActEvent classCode="CACT" moodCode="EVN"><author typeCode="AUT"><assignedEntity classCode="ASSIGNED">
    <code code="{{ settings.sender_type }}" codeSystem="2.16.840.1.113883.3.989.2.1.1.7"/>
    <representedOrganization classCode="ORG" determinerCode="INSTANCE"><assignedEntity classCode="ASSIGNED">
      <representedOrganization classCode="ORG" determinerCode="INSTANCE"><name>{{ settings.sender_organization }}</name></representedOrganization>
    </assignedEntity></representedOrganization>
  </assignedEntity></author></controlActEvent></subjectOf1>
  {# C.1.3: 1 is a spontaneous report #}
  <subjectOf2 typeCode="SUBJ"><investigationCharacteristic classCode="OBS" moodCode="EVN">
    <code code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.23"/><value xsi:type="CE" code="1" codeSystem="2.16.840.1.113883.3.989.2.1.1.2"/>
  </investigationCharacteristic></subjectOf2>
  {# C.1.9.1 #}
  <subjectOf2 typeCode="SUBJ"><investigationCharacteristic classCode="OBS" moodCode="EVN">
    <code code="2" codeSystem="2.16.840.1.113883.3.989.2.1.1.23"/><value xsi:type="BL" nullFlavor="NI"/>
  </investigationCharacteristic></subjectOf2>
</investigationEvent></subject>
</controlActProcess>
</PORR_IN049016UV>
{% endmacro %}
