(** * Data movement follows from an outline's summaries
    Not trusted. Without a fault the summaries cover every access, so what none of them does, no thread does. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Checker Movement.
From Cuq Require Import ScriptProof CheckerProof LemmasProof ProphecyProof.
Import ListNotations.

Definition spares (unread unwritten : list Z) (s : summary) : bool :=
  match deed_of s with
  | Touches allocation _ _ _ reading writing _ =>
      negb (reading && existsb (Z.eqb allocation) unread) && negb (writing && existsb (Z.eqb allocation) unwritten)
  | _ => true
  end.

(** This repeats [check_outline], so that the script, which is the slow part, runs once for both. *)
Definition outline_movement (k : kernel) (c : contract) (o : proof_outline) (claimed : list property)
    (unread unwritten : list Z) : bool :=
  match summarise k (with_prophecies c o) o (fun p => existsb (property_beq p) claimed) with
  | Some all =>
      check_pairs k c o claimed all &&
      (forallb (fun p => existsb (property_beq p) claimed) [Race; Barrier; Memory; Panic] &&
        forallb (spares unread unwritten) all)
  | None => false
  end.

Definition check_movement (k : kernel) (c : contract) (o : proof_outline) (claimed : list property)
    (unread unwritten : list Z) : bool :=
  forallb (lemma_checked c) (lemmas o) && outline_movement k (with_lemmas c (lemmas o)) o claimed unread unwritten.

Section Soundness.
Variables (k : kernel) (c : contract) (o : proof_outline) (claimed : list property) (unread unwritten : list Z).
Hypothesis checked : outline_movement k c o claimed unread unwritten = true.

Lemma movement_includes_outline : check_outline k c o claimed = true.
Proof.
  unfold outline_movement in checked. unfold check_outline.
  destruct summarise; [now apply andb_prop in checked|discriminate].
Qed.

Lemma spared (value : option Z) (flag : bool) (allocation : Z) (listed : list Z) :
  (value <> None -> flag = true) -> negb (flag && existsb (Z.eqb allocation) listed) = true -> In allocation listed ->
  value = None.
Proof.
  intros flagged absent present. destruct value; [|reflexivity]. rewrite flagged in absent by discriminate.
  apply negb_true_iff, not_true_iff_false in absent. destruct absent. apply existsb_exists. exists allocation.
  auto using Z.eqb_refl.
Qed.

Lemma outline_movement_sound : leaves_alone k c unread unwritten.
Proof.
  intros L G i t a allowed_L consistent_G happens.
  pose proof (check_outline_sound _ _ _ _ movement_includes_outline) as proved.
  unfold outline_movement in checked. destruct summarise as [all|] eqn:summarised; [|discriminate].
  apply andb_prop in checked as [paired [all_claimed all_spare]%andb_prop].
  assert (free : forall p, Properties.free_of p k c).
  { intros p. rewrite forallb_forall in all_claimed.
    assert (listed : In p [Race; Barrier; Memory; Panic]) by (destruct p; cbn; auto).
    apply all_claimed, existsb_exists in listed as (q & listed & <-%internal_property_dec_bl). auto. }
  assert (clean : Properties.clean_before k c L G i) by (intros p earlier _; now apply Properties.no_fault).
  destruct (prophecies_come_true summarised paired allowed_L consistent_G clean)
    as (memory & still_allowed & still_consistent & come_true & _).
  destruct (summarise_sound _ _ _ _ _ _ _ summarised still_allowed still_consistent i clean come_true) as [covering _].
  destruct (covering i t _ 0%Z 0%Z 0%Z (le_n _) happens I) as (s & env & listed & [_ _ _ _ _ _ doing] & _); [lia|].
  apply (proj1 (forallb_forall _ _) all_spare) in listed. unfold spares in listed.
  destruct (deed_of s); try contradiction. destruct doing as (-> & _ & _ & _ & if_loads & if_stores & _).
  apply andb_prop in listed as [not_read not_written]. split; eapply spared; eassumption.
Qed.
End Soundness.

Theorem movement_includes_check (k : kernel) (c : contract) (o : proof_outline) (claimed : list property)
    (unread unwritten : list Z) :
  check_movement k c o claimed unread unwritten = true -> check k c o claimed = true.
Proof. intros [implied checked%movement_includes_outline]%andb_prop. now apply andb_true_intro. Qed.

Theorem check_movement_sound (k : kernel) (c : contract) (o : proof_outline) (claimed : list property)
    (unread unwritten : list Z) :
  check_movement k c o claimed unread unwritten = true -> leaves_alone k c unread unwritten.
Proof.
  intros [implied checked]%andb_prop L G i t a allowed_L consistent_G.
  apply (outline_movement_sound _ _ _ _ _ _ checked L G);
    [now apply with_lemmas_allowed|now destruct consistent_G; split].
Qed.
